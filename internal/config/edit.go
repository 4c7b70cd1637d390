package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/base/textfile"
)

// AppendPlugin adds an entry to the end of file, and changes nothing else.
func AppendPlugin(file string, entry NewEntry) error {
	e, err := openEditor(file)
	if err != nil {
		return err
	}
	name := cmp.Or(entry.Name, e.defaultName(entry.Source))
	names, plugins := e.plugins()
	if i := slices.Index(names, name); i >= 0 {
		plugins[i].fail("%v", NameTaken(name))
		return e.err()
	}
	gap := ""
	for e.text != "" && !strings.HasSuffix(e.text+gap, "\n\n") {
		gap += "\n"
	}
	if err := e.splice(len(e.text), len(e.text), gap+entry.Text()); err != nil {
		return err
	}
	return e.save()
}

// Change is what UpdatePlugin does to an entry. An empty field changes nothing.
type Change struct {
	Source, SHA256 string
	// Grants are added. Those that the entry has stay as they are written, with
	// their variables and comments.
	Grants Allow
}

// UpdatePlugin changes the named entry in one write, and nothing else. The
// entry keeps its name when its source changes.
func UpdatePlugin(file, name string, change Change) error {
	e, err := openEditor(file)
	if err != nil {
		return err
	}
	names, _ := e.plugins()
	i := slices.Index(names, name)
	if i < 0 {
		return NoSuchPlugin(file, name, names)
	}
	for _, g := range change.Grants.grants() {
		if err := e.addGrant(i, g); err != nil {
			return err
		}
	}
	if change.Source == "" || e.plugin(i).has("name") || e.defaultName(change.Source) == name {
		name = ""
	}
	for _, pair := range [][2]string{{"name", name}, {"source", change.Source}, {"sha256", change.SHA256}} {
		if pair[1] == "" {
			continue
		}
		if err := e.setKey(i, pair[0], pair[1]); err != nil {
			return err
		}
	}
	return e.save()
}

// NameTaken is the error for a second entry of one name.
func NameTaken(name string) error {
	return fmt.Errorf("there is already a plugin named %q; give this one another with --name, or change that one with `agenthost plugin update`", name)
}

// NoSuchPlugin is the error for a name that is not among those of a file.
func NoSuchPlugin(file, name string, names []string) error {
	hint := "add one with `agenthost plugin add`"
	if len(names) > 0 {
		hint = suggest(name, names)
	}
	return &Error{File: file, Message: fmt.Sprintf("no plugin is named %q; %s", name, hint)}
}

// An editor changes parts of a file, and keeps all its other bytes. The file
// must be TOML, but need not be a config that loads.
type editor struct {
	decoder
	data []byte
}

func openEditor(file string) (*editor, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fileError(file, err)
	}
	e := &editor{}
	if e.dir, err = filepath.Abs(filepath.Dir(file)); err != nil {
		return nil, fileError(file, err)
	}
	if e.getenv, err = loadEnv(filepath.Join(filepath.Dir(file), envFile)); err != nil {
		return nil, err
	}
	return e, e.parse(file, data)
}

func (e *editor) parse(file string, data []byte) error {
	text, err := textfile.Decode(data)
	if err != nil {
		return fileError(file, err)
	}
	doc, err := parseDocument(file, text)
	if err != nil {
		return err
	}
	e.data, e.document = data, doc
	return nil
}

func (e *editor) defaultName(source string) string {
	if !strings.Contains(source, ":") {
		source = absolute(e.dir, source)
	}
	return DefaultName(source)
}

// plugins returns the entries that have a source, and their names.
func (e *editor) plugins() (names []string, plugins []value) {
	array := e.root.fields["plugin"]
	if array == nil {
		return nil, nil
	}
	for _, item := range array.items {
		entry := value{node: item, d: &e.decoder}
		if !entry.has("source") {
			continue
		}
		name, named := entry.peek("name")
		if source, _ := entry.peek("source"); !named {
			name = e.defaultName(source)
		}
		names, plugins = append(names, name), append(plugins, entry)
	}
	return names, plugins
}

func (e *editor) plugin(i int) value {
	_, plugins := e.plugins()
	return plugins[i]
}

// setKey replaces a value of the i'th entry, or adds the key.
func (e *editor) setKey(i int, key, value string) error {
	entry := e.plugin(i)
	old := entry.fields[key]
	if old == nil {
		return e.addPair(entry, tomlKey(key)+" = "+tomlValue(value))
	}
	if _, ok := entry.get(key).literal(); !ok {
		return e.err()
	}
	return e.splice(old.start, old.end, tomlValue(value))
}

// addPair puts a key and its value after the source of an entry.
func (e *editor) addPair(entry value, pair string) error {
	source := entry.fields["source"]
	if inline := entry.end > 0; inline {
		return e.splice(source.end, source.end, ", "+pair)
	}
	return e.addLine(source.at, source.end, pair)
}

// addLine adds a line below the text from start to end, as indented as that is.
func (e *editor) addLine(start, end int, line string) error {
	indent := e.text[strings.LastIndexByte(e.text[:start], '\n')+1 : start]
	rest, _, _ := strings.Cut(e.text[end:], "\n")
	return e.splice(end+len(rest), end+len(rest), "\n"+indent+line)
}

func (e *editor) addGrant(i int, g grant) error {
	entry := e.plugin(i)
	allow := entry.fields["allow"]
	switch {
	case allow == nil:
		return e.addPair(entry, "allow = { "+g.pair()+" }")
	case allow.fields[g.key] == nil:
		return e.addTo(entry, allow, "allow.", g.pair())
	}
	for _, item := range g.items {
		entry = e.plugin(i) // each change moves what follows it
		if err := e.addTo(entry, entry.fields["allow"].fields[g.key], "allow."+g.key+".", item); err != nil {
			return err
		}
	}
	return nil
}

// addTo adds an item to a list or a table of an entry, however that is written.
// Path is the dotted key that leads there from the entry.
func (e *editor) addTo(entry value, container *node, path, item string) error {
	last := 0
	for _, child := range slices.AppendSeq(slices.Clone(container.items), maps.Values(container.fields)) {
		last = max(last, child.end)
	}
	switch inline := container.end > 0; {
	case inline && last > 0:
		return e.splice(last, last, ", "+item)
	case inline && len(container.fields) > 0: // of dotted keys
		return e.splice(container.start+1, container.start+1, " "+item+",")
	case inline:
		return e.splice(container.start+1, container.start+1, item)
	case e.text[container.at] == '[': // a header
		return e.addLine(container.at, container.at, item)
	}
	return e.addPair(entry, path+item)
}

func (e *editor) splice(start, end int, text string) error {
	data, err := textfile.Splice(e.data, start, end, text)
	if err == nil {
		err = e.parse(e.name, data)
	}
	if err != nil {
		return fmt.Errorf("%s is left as it was, since the change would break it; make it by hand:\n%s\n%w", e.name, strings.TrimSpace(text), err)
	}
	return nil
}

func (e *editor) save() error {
	if err := replaceFile(e.name, e.data); err != nil {
		return &Error{File: e.name, Message: "cannot be replaced: " + err.Error()}
	}
	return nil
}

// replaceFile swaps in new content at once, behind any symbolic link.
func replaceFile(file string, data []byte) error {
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	return atomicfile.Replace(file, data, info.Mode().Perm())
}
