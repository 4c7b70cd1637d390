package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

// desk is the plugin with one folder granted for writing.
type desk struct {
	*testing.T
	*plugintest.Harness
	dir string
}

func newDesk(t *testing.T, files map[string]string) *desk {
	cache = nil // references repeat from one harness to the next
	d := &desk{t, plugintest.Load(t, plugin, ""), t.TempDir()}
	d.Grant(api.Folders{Write: []string{d.dir}})
	for name, content := range files {
		d.write(name, content)
	}
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, content string) {
	d.must(os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o777))
	d.must(os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o666))
}

// call returns a tool's answer, or its error after "!", with the folder's path shown as "~".
func (d *desk) call(tool string, pairs ...string) string {
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	input, _ := json.Marshal(args)
	text, err := d.Tool(tool, string(input))
	if err != nil {
		text = "!" + err.Error()
	}
	return strings.ReplaceAll(text, d.dir, "~")
}

func (d *desk) query(sql string) string { return d.call("query_data", "sql", sql) }

func (d *desk) expect(sql, want string) {
	d.Helper()
	if got := d.query(sql); got != want {
		d.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}

func (d *desk) holds(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func (d *desk) instruction() string {
	reply, err := d.Call(api.Call{Hook: api.BeforeModel})
	d.must(err)
	return strings.ReplaceAll(reply.Instruction, d.dir, "~")
}

// attach sends a prompt with a document, and returns what the model gets.
func (d *desk) attach(name, format, content string) []api.Block {
	reply, err := d.Call(api.Call{Hook: api.BeforeInvocation, Message: &api.Message{Role: api.User, Content: []api.Block{
		api.Text("How many?"), {Type: api.DocumentBlock, Name: name, Format: format, Data: []byte(content)},
	}}})
	d.must(err)
	return reply.Content
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}
