package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	maxTools        = 1000
	maxInstructions = 16 << 10
	// listPatience is how long a model call waits for a list that is on its way.
	listPatience = 2 * time.Second
)

// toolList is the server's tools as last listed. They stay on offer while the
// server is down, since calling one is what connects it again.
type toolList struct {
	mu           sync.Mutex
	specs        []api.ToolSpec
	version      int
	instructions string
	// coming is closed when the list that a notice announced is here, or late.
	coming <-chan struct{}
}

// Tools returns the server's tools, and a number that changes when they may have.
func (c *Client) Tools() (specs []api.ToolSpec, version int) {
	list := &c.tools
	list.mu.Lock()
	defer list.mu.Unlock()
	if coming := list.coming; coming != nil {
		list.mu.Unlock()
		<-coming
		list.mu.Lock()
	}
	return list.specs, list.version
}

// Instructions returns the server's guidance, unless the entry declines it.
func (c *Client) Instructions() string {
	c.tools.mu.Lock()
	defer c.tools.mu.Unlock()
	return c.tools.instructions
}

// expect asks for a new listing, unless one is queued. Whoever takes the request
// calls it when the list is here.
func (l *toolList) expect(queue chan<- func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting, done := context.WithTimeout(context.Background(), listPatience)
	select {
	case queue <- done:
		l.coming = waiting.Done()
	default:
		done()
	}
}

func (c *Client) listTools(ctx context.Context, conn *connection) error {
	var specs []api.ToolSpec
	if offers := conn.session.InitializeResult().Capabilities; offers != nil && offers.Tools != nil {
		for tool, err := range conn.session.Tools(ctx, nil) {
			if err != nil {
				return fmt.Errorf("listing its tools: %w", err)
			}
			if len(specs) == maxTools {
				return fmt.Errorf("it offers more than %d tools", maxTools)
			}
			schema, _ := tool.Meta[exactSchema].(string)
			// In MCP, a tool that does not say otherwise may change things.
			effect := cmp.Or(api.Effect(c.entry.Effect), api.Changes)
			if tool.Annotations != nil && tool.Annotations.ReadOnlyHint {
				effect = api.Reads
			}
			specs = append(specs, api.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: []byte(schema), Effect: effect})
		}
	}
	instructions := strings.TrimSpace(conn.session.InitializeResult().Instructions)
	if !c.entry.Instructions {
		instructions = ""
	} else if len(instructions) > maxInstructions {
		c.warn(fmt.Sprintf("its instructions are cut at %d KiB", maxInstructions>>10))
		instructions = strings.ToValidUTF8(instructions[:maxInstructions], "") + " [cut]"
	}
	c.tools.mu.Lock()
	defer c.tools.mu.Unlock()
	c.tools.specs, c.tools.instructions = specs, instructions
	c.tools.version++
	return nil
}
