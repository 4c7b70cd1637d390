package mcpserver_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/test/agenttest"
)

const files = "[[plugin]]\nsource = 'builtin:files'\nconfig.read_only = true\nallow.read = { '/data' = '.' }\n"

// client is connected to `agenthost mcp`.
type client struct {
	*mcp.ClientSession
	t       *testing.T
	dir     string
	changed chan struct{}
}

func connect(t *testing.T, config string) *client {
	c := &client{t: t, dir: agenttest.Project(t, nil, config), changed: make(chan struct{}, 100)}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.changed <- struct{}{} },
	})
	var err error
	if c.ClientSession, err = sdk.Connect(t.Context(), &mcp.CommandTransport{Command: agenttest.Command(t, c.dir, "mcp"), TerminateDuration: time.Minute}, nil); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) close() {
	if err := c.Close(); err != nil {
		c.t.Errorf("the server did not end in good order: %v", err)
	}
}

func (c *client) call(name, arguments string) *mcp.CallToolResult {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		c.t.Fatal(err)
	}
	return result
}

// awaitTools lists the tools after each notice, until they are as wanted.
func (c *client) awaitTools(want string) {
	c.t.Helper()
	for got := ""; got != want; {
		select {
		case <-c.changed:
		case <-time.After(2 * time.Minute):
			c.t.Fatalf("the tools are %q, want %q", got, want)
		}
		var names []string
		for tool, err := range c.Tools(c.t.Context(), nil) {
			if err != nil {
				c.t.Fatal(err)
			}
			names = append(names, tool.Name)
		}
		got = strings.Join(names, " ")
	}
}

func TestCallsHaveGrantsAndApproval(t *testing.T) {
	c := connect(t, files+`
[[plugin]]
source = "builtin:printer"
[[plugin]]
source = "builtin:approval"
config.rules = [{ action = "allow", tool = "read_file" }]`)
	defer c.close()
	const picture = "GIF89a\x01\x00\x01\x00\x00\x00\x00;"
	agenttest.Write(t, filepath.Join(c.dir, "dot.gif"), picture)

	if got := c.call("read_file", `{"path":"dot.gif"}`); got.IsError || !reflect.DeepEqual(got.Content, []mcp.Content{&mcp.ImageContent{MIMEType: "image/gif", Data: []byte(picture)}}) {
		t.Errorf("an image came as %+v", got.Content[0])
	}
	for _, failing := range [][3]string{
		{"read_file", `{"path":"agent.toml"}`, "agent.toml does not exist"},
		{"read_file", `{"path":7}`, "do not fit the tool's schema"},
		{"read_file", `[]`, "must be a JSON object"},
		{"list_files", `{}`, "nobody was there"},
	} {
		got := c.call(failing[0], failing[1])
		if text := got.Content[0].(*mcp.TextContent).Text; !got.IsError || !strings.Contains(text, failing[2]) {
			t.Errorf("%s %s gave %q", failing[0], failing[1], text)
		}
	}
}

func TestTheClientHearsOfASwap(t *testing.T) {
	c := connect(t, "")
	defer c.close()
	agenttest.Write(t, filepath.Join(c.dir, "agent.toml"), files)
	c.awaitTools("list_files read_file search_files")
	agenttest.Write(t, filepath.Join(c.dir, "agent.toml"), "[[plugin]]\nsource = 'builtin:time'")
	c.awaitTools("get_time")
	if got := c.call("get_time", `{}`); got.IsError {
		t.Errorf("the new tool gave %+v", got.Content[0])
	}
}
