package component

import (
	"fmt"
	"slices"
	"strconv"
)

const (
	maxInstances = 1000 // of core modules, and of components
	maxMemories  = 100
	maxBuiltins  = 10_000
	// maxGrowth bounds the core modules of all instances together, by the component's size.
	maxGrowth = 8
)

// Program is a component that is linked: core modules to start in order, and the
// Go functions between them. It does not change, and its instances share it.
type Program struct {
	Parts   []Part
	Tables  int // how many an instance has
	Exports []*Export
	// Imports are the host's functions that it asks for, as "wasi:io/poll#poll".
	Imports []string

	starts   []start
	builtins []builtin
	frames   int
}

// Cores is how many core instances an instance has.
func (p *Program) Cores() int { return len(p.starts) }

// A Part is a core module to compile, once its imports are renamed.
type Part struct {
	Wasm    []byte
	Imports []Import
}

// Import is what one of a Part's imports is to be called.
type Import struct{ Module, Name string }

// BuiltinModule has the functions that a Program serves in Go. Any other module
// that a Part names is the core instance at that place among a start's sources.
const BuiltinModule = "component"

// start is one core instance.
type start struct {
	part    int
	sources []int
}

// Export is a function that a component exports.
type Export struct {
	Interface, Name string // Interface is "" for a function of the world itself
	Docs            string
	// Type has the parameters as its Fields, and the result, if any, as its Elem.
	Type     *Type
	function *function
}

// Path names the function among all of the component's.
func (e *Export) Path() string {
	if e.Interface == "" {
		return e.Name
	}
	return e.Interface + "#" + e.Name
}

// What a frame's index spaces hold, besides *module, *resource and nil for other types.
type (
	// coreItem is an export of a core instance, or else a builtin.
	coreItem struct {
		instance int
		name     string
		builtin  *builtin
	}
	// started is the core instance at that place.
	started int
	// bundle is any other instance.
	bundle  map[string]any
	closure struct {
		*Component
		enclosing *frame
	}
	// function is lifted from core, or served by host.
	function struct {
		typ     *Type
		frame   *frame
		core    *coreItem
		options options
		host    HostFunc
	}
	builtinFunc func(in *Instance, stack []uint64)
	builtin     struct {
		coreType
		run builtinFunc
	}
)

type linker struct {
	Program
	work
	modules         []*module // of each part
	memories, bytes int
	size            int
}

// A frame is one instance of a component, with all that is known before it runs.
type frame struct {
	*linker
	index             int
	parent, enclosing *frame // what instantiated it, and what defined it
	args, exports     bundle
	spaces            [sorts][]any
	resources         map[*Identity]*resource
}

// Link gives the component its imports. It names all that host does not have.
func (c *Component) Link(host Host) (p *Program, err error) {
	defer catch(&err)
	l := &linker{size: c.size}
	root := l.newFrame(nil, nil)
	root.provide(c.typ.imports, host)
	root.run(c)
	docs := readDocs(c.docs)
	var list func(within string, fields []Field, values bundle)
	list = func(within string, fields []Field, values bundle) {
		for _, f := range fields {
			export := &Export{Interface: within, Name: f.Name, Type: f.Type}
			if l.spend(1 + len(export.Path())/16); f.sort == instanceSort {
				list(export.Path(), f.Type.Fields, values[f.Name].(bundle))
			} else if f.sort == funcSort {
				export.Docs, export.function = docs.of(export), values[f.Name].(*function)
				l.Exports = append(l.Exports, export)
			}
		}
	}
	list("", c.typ.Fields, root.exports)
	return &l.Program, nil
}

func (l *linker) newFrame(parent, enclosing *frame) *frame {
	if l.frames++; l.frames > maxInstances {
		failf("the component has more than %d inner components", maxInstances)
	}
	return &frame{linker: l, index: l.frames - 1, parent: parent, enclosing: enclosing, args: bundle{}, exports: bundle{}, resources: map[*Identity]*resource{}}
}

func (f *frame) run(c *Component) {
	f.spend(len(c.steps))
	for _, step := range c.steps {
		var value any
		if step.make != nil {
			value = step.make(f)
		}
		f.spaces[step.sort] = append(f.spaces[step.sort], value)
	}
}

func (f *frame) instantiate(c closure, args bundle) bundle {
	inner := f.newFrame(f, c.enclosing)
	inner.args = args
	inner.run(c.Component)
	return inner.exports
}

func (f *frame) get(r ref) any { return f.spaces[r.sort][r.index] }

func (f *frame) coreItem(r *ref) *coreItem {
	if r == nil {
		return nil
	}
	return f.get(*r).(*coreItem)
}

func (f *frame) gather(args arguments) bundle {
	f.spend(len(args))
	values := make(bundle, len(args))
	for name, r := range args {
		values[name] = f.get(r)
	}
	return values
}

func exportOf(instance any, name string) any {
	if place, isStarted := instance.(started); isStarted {
		return &coreItem{instance: int(place), name: name}
	}
	return instance.(bundle)[name]
}

// learn notes which resource each resource type of an item is, and returns value.
func (f *frame) learn(item Field, value any) any {
	if f.spend(1); item.sort == instanceSort {
		for _, export := range item.Type.Fields {
			f.learn(export, exportOf(value, export.Name))
		}
	} else if r, isResource := value.(*resource); isResource {
		f.resources[item.Type.identity] = r
	}
	return value
}

func (f *frame) resource(id *Identity) *resource {
	r := f.resources[id]
	if r == nil {
		failf("the component uses a resource type that nothing gives it")
	}
	return r
}

func (l *linker) addBuiltin(b builtin) *coreItem {
	if l.builtins = append(l.builtins, b); len(l.builtins) > maxBuiltins {
		failf("the component lowers more than %d functions", maxBuiltins)
	}
	return &coreItem{name: strconv.Itoa(len(l.builtins) - 1), builtin: &b}
}

// startModule points each import at the instance that defines it, under the name
// that it has there: wazero can make no instance out of others' exports.
func (l *linker) startModule(m *module, args bundle) started {
	l.spend(len(m.imports))
	l.Tables, l.memories, l.bytes = l.Tables+m.tables, l.memories+m.memories, l.bytes+len(m.wasm)
	s, part := start{part: len(l.Parts)}, Part{Wasm: m.wasm}
	for _, imp := range m.imports {
		item, from := exportOf(args[imp.from], imp.Name).(*coreItem), BuiltinModule
		if item.builtin == nil {
			if !slices.Contains(s.sources, item.instance) {
				s.sources = append(s.sources, item.instance)
			}
			from = strconv.Itoa(slices.Index(s.sources, item.instance))
		}
		part.Imports = append(part.Imports, Import{from, item.name})
		l.bytes += max(0, len(item.name)-len(imp.Name)) // the module grows by that
	}
	var excess string
	switch {
	case len(l.starts) == maxInstances:
		excess = fmt.Sprint(maxInstances, " core instances")
	case l.memories > maxMemories:
		excess = fmt.Sprint(maxMemories, " memories")
	case l.bytes > maxGrowth*l.size+1<<20:
		excess = fmt.Sprint(maxGrowth, " times its size in core instances")
	}
	if excess != "" {
		failf("the component has more than %s", excess)
	}
	for i, other := range l.Parts {
		if l.modules[i] == m && slices.Equal(other.Imports, part.Imports) {
			s.part = i
		}
	}
	if s.part == len(l.Parts) {
		l.Parts, l.modules = append(l.Parts, part), append(l.modules, m)
	}
	l.starts = append(l.starts, s)
	return started(len(l.starts) - 1)
}
