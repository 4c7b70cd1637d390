package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/termsafe"
	"github.com/agenthost/agenthost/internal/textfile"
)

// NewEntry is a [[plugin]] entry to be written. Its strings are literal: no
// ${VAR} in them will expand. A relative path starts from the file's folder.
type NewEntry struct {
	Name    string // empty for the default
	Source  string
	SHA256  string
	Allow   Allow
	Comment []string // lines to write under the entry, commented out
}

// AppendPlugin adds an entry to the end of file, and changes nothing else.
func AppendPlugin(file string, entry NewEntry) error {
	e, err := openEditor(file)
	if err != nil {
		return err
	}
	name := entry.Name
	if name == "" {
		name = e.defaultName(entry.Source)
	}
	names, plugins := e.plugins()
	if i := slices.Index(names, name); i >= 0 {
		plugins[i].fail("there is already a plugin named %q; choose another name, or update that one", name)
		return e.err()
	}
	gap := ""
	for e.text != "" && !strings.HasSuffix(e.text+gap, "\n\n") {
		gap += "\n"
	}
	if err := e.splice(len(e.text), len(e.text), gap+entry.text()); err != nil {
		return err
	}
	return e.save()
}

func (n NewEntry) text() string {
	lines := []string{pluginTitle}
	for _, pair := range [][2]string{{"name", n.Name}, {"source", n.Source}, {"sha256", n.SHA256}} {
		if pair[1] != "" {
			lines = append(lines, pair[0]+" = "+tomlValue(pair[1]))
		}
	}
	if grants := n.Allow.Line(); grants != (Allow{}).Line() {
		lines = append(lines, grants)
	}
	for _, comment := range n.Comment {
		for line := range strings.SplitSeq(termsafe.Strip(comment), "\n") {
			lines = append(lines, strings.TrimSpace("# "+strings.TrimPrefix(line, "# ")))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// SetPluginKey gives a key of the named entry a literal string value, and
// changes nothing else. The entry keeps its name when its source changes.
func SetPluginKey(file, pluginName, key, value string) error {
	e, err := openEditor(file)
	if err != nil {
		return err
	}
	names, plugins := e.plugins()
	i := slices.Index(names, pluginName)
	if i < 0 {
		hint := "add one with `agenthost plugin add`"
		if len(names) > 0 {
			hint = suggest(pluginName, names)
		}
		return &Error{File: file, Message: fmt.Sprintf("no plugin is named %q; %s", pluginName, hint)}
	}
	if key == "source" && !plugins[i].has("name") && e.defaultName(value) != pluginName {
		if err := e.setKey(i, "name", pluginName); err != nil {
			return err
		}
	}
	if err := e.setKey(i, key, value); err != nil {
		return err
	}
	return e.save()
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

// setKey replaces a value of the i'th entry, or adds the key after its source.
func (e *editor) setKey(i int, key, value string) error {
	_, plugins := e.plugins()
	entry := plugins[i]
	if old := entry.fields[key]; old != nil {
		if _, ok := entry.get(key).literal(); !ok {
			return e.err()
		}
		return e.splice(old.start, old.end, tomlValue(value))
	}
	source, pair := entry.fields["source"], tomlKey(key)+" = "+tomlValue(value)
	if inline := entry.end > 0; inline {
		return e.splice(source.end, source.end, ", "+pair)
	}
	indent := e.text[strings.LastIndexByte(e.text[:source.at], '\n')+1 : source.at]
	rest, _, _ := strings.Cut(e.text[source.end:], "\n")
	return e.splice(source.end+len(rest), source.end+len(rest), "\n"+indent+pair)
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
	temp, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}
