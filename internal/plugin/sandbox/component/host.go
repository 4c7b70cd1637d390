package component

import (
	"context"
	"slices"
	"strings"
)

// A HostFunc serves an import. Its arguments and result are as Kind describes
// them. It ends the guest's call by a panic with an error.
type HostFunc func(ctx context.Context, args []any) any

// A Host finds a function of an interface, whose name comes without its version.
// It returns nil if it has none that fits.
type Host func(iface, version, name string, t Wanted) HostFunc

// Wanted is the type that a component gives a function which it imports.
type Wanted struct {
	*Type
	frame *frame
}

// provide makes the outermost component's imports. Resource types are the host's by
// their names alone, so that interfaces of several versions can be mixed.
func (f *frame) provide(imports []Field, host Host) {
	var missing []string
	resources := map[string]*resource{}
	var value func(within string, item Field) any
	value = func(within string, item Field) any {
		path := (&Export{Interface: within, Name: item.Name}).Path()
		switch f.spend(1 + len(path)/16); item.sort {
		case typeSort:
			if item.fresh {
				if resources[item.Name] == nil {
					resources[item.Name] = &resource{name: item.Name}
				}
				f.resources[item.Type.identity] = resources[item.Name]
			}
			if item.Type.Kind == resourceKind {
				return f.resource(item.Type.identity)
			}
			return nil
		case instanceSort:
			before, functions, exports := len(missing), 0, bundle{}
			for _, export := range item.Type.Fields {
				if exports[export.Name] = value(path, export); export.sort == funcSort {
					functions++
				}
			}
			if functions > 1 && len(missing)-before == functions {
				missing = append(missing[:before], path)
			}
			return exports
		case funcSort:
			iface, version, _ := strings.Cut(within, "@")
			if run := host(iface, version, item.Name, Wanted{item.Type, f}); run != nil {
				f.Imports = append(f.Imports, iface+"#"+item.Name)
				return &function{host: run}
			}
		}
		missing = append(missing, path)
		return nil
	}
	for _, item := range imports {
		f.args[item.Name] = value("", item)
	}
	if len(missing) > 0 {
		panic(&MissingError{missing})
	}
}

// MissingError names the imports that the host lacks, or has with another type.
type MissingError struct{ Names []string }

func (e *MissingError) Error() string {
	const maxText = 1000
	names := strings.Join(e.Names, ", ")
	if len(names) > maxText {
		names = names[:maxText] + "…"
	}
	return "the component imports " + names + ", which this host does not have, or not with that type"
}

// Fits reports whether a host function with the signature can serve. A signature is
// WIT without the names of types and parameters, and with & for a borrow:
//
//	(&file, flags{read,write}) result<record{size:u64}, enum{access,io}>
//
// The cases of a result's variant or enum need only be those that the host gives.
func (w Wanted) Fits(signature string) bool {
	p := parser{strings.ReplaceAll(signature, " ", "")}
	params := p.list(false)
	return len(params) == len(w.Fields) && w.fitsAll(params, w.Fields, false) && w.fits(p.shape(), w.Elem, true)
}

// shape is a type of a signature.
type shape struct {
	label, name string
	parts       []shape
}

type parser struct{ rest string }

func (p *parser) word() string {
	end := strings.IndexAny(p.rest+",", ",:(){}<>")
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *parser) skip(punctuation string) (found bool) {
	if found = p.rest != "" && strings.Contains(punctuation, p.rest[:1]); found {
		p.rest = p.rest[1:]
	}
	return found
}

func (p *parser) shape() shape {
	s := shape{name: p.word()}
	if strings.HasPrefix(p.rest, "<") || strings.HasPrefix(p.rest, "{") {
		s.parts = p.list(p.rest[0] == '{')
	}
	return s
}

func (p *parser) list(labelled bool) (shapes []shape) {
	for p.skip("(<{"); !p.skip(")>}"); p.skip(",") {
		var label string
		if labelled {
			label = p.word()
			p.skip(":")
		}
		s := p.shape()
		s.label = label
		shapes = append(shapes, s)
	}
	return shapes
}

func (k Kind) String() string { return kindNames()[k] }

func kindNames() []string {
	return []string{
		"bool", "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "f32", "f64", "char", "string",
		"list", "map", "array", "record", "tuple", "variant", "enum", "option", "result", "flags", "own", "borrow",
	}
}

func (w Wanted) fitsAll(shapes []shape, fields []Field, given bool) bool {
	return slices.EqualFunc(shapes, fields, func(s shape, f Field) bool {
		return (s.label == "" || s.label == f.Name) && w.fits(s, f.Type, given)
	})
}

// fits is told whether the host gives the value, or takes it.
func (w Wanted) fits(s shape, t *Type, given bool) bool {
	switch {
	case t == nil:
		return s.name == "" || s.name == "_"
	case t.Kind == Own: // a guest may call its resource "string"
		return !slices.Contains(kindNames(), s.name) && s.name == w.frame.resource(t.Resource()).name
	case t.Kind == Borrow:
		return s.name == "&"+w.frame.resource(t.Resource()).name
	case s.name != t.Kind.String():
		return false
	case t.Kind == List:
		return w.fits(s.parts[0], t.Elem, given)
	case t.Kind == Option:
		return w.fits(s.parts[0], t.Fields[1].Type, given)
	case given && (t.Kind == Variant || t.Kind == Enum):
		return !slices.ContainsFunc(s.parts, func(s shape) bool {
			f, found := t.Field(s.label)
			return !found || !w.fits(s, f.Type, given)
		})
	}
	return w.fitsAll(s.parts, t.Fields, given)
}
