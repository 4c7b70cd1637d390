package agenttest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/internal/base/gobuild"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/checkout"
)

// Rule tells the puppet plugin what to do at one hook, or as one tool with the
// optional argument "text".
type Rule struct {
	Hook    api.Hook
	Tool    string
	Observe bool
	Filter  api.Filter
	// Do lists actions of ./puppet, separated by spaces.
	Do string
	// Reply is JSON, in which @ stands for a string: the outcome of the last
	// action, or else the tool's text.
	Reply string
	// Times, if set, leaves the rule out once a step has had that many retries.
	Times int
}

// Says is the Reply that gives the outcome as content.
const Says = `{"content": [{"type": "text", "text": @}]}`

// Puppet returns a [[plugin]] entry that follows the rules, and is granted their
// hooks. More adds to the entry's allow table, such as `services = ["state"]`.
func Puppet(t testing.TB, name, more string, rules ...Rule) string {
	t.Helper()
	module, err := buildPuppet()
	if err != nil {
		t.Fatal(err)
	}
	var hooks []string
	for _, rule := range rules {
		if rule.Hook != "" {
			hooks = append(hooks, quote(rule.Hook))
		}
	}
	if more != "" {
		more = ", " + more
	}
	return fmt.Sprintf("[[plugin]]\nname = %q\nsource = %s\nconfig = { rules = %s }\nallow = { modify = [%s]%s }\n",
		name, quote(module), quote(quote(rules)), strings.Join(hooks, ", "), more)
}

// quote gives JSON, in which a string is a TOML string too.
func quote(value any) string {
	text, _ := jsonline.Marshal(value) // all values here are plain data
	return string(text)
}

var buildPuppet = sync.OnceValues(func() (string, error) {
	path := checkout.Path("bin", "test", "puppet.wasm")
	return path, buildAlone(path, func() error {
		return gobuild.Module(context.Background(), checkout.Path("test", "agenttest", "puppet"), path)
	})
})
