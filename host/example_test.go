package host_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/checkout"
)

func Example() {
	defer enterProject()()
	ctx := context.Background()

	agent, err := host.Open(ctx, host.Options{ConfigFile: "agent.toml"})
	if err != nil {
		log.Panic(err)
	}
	defer agent.Close()

	result, err := agent.Run(ctx, host.Turn{Prompt: "Hello", SessionID: "s", UserID: "alice"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Text)
	// Output: Hello to you too.
}

func Example_events() {
	defer enterProject()()
	ctx := context.Background()
	agent, err := host.Open(ctx, host.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer agent.Close()

	turn := host.Turn{Prompt: "Hello"}
	turn.OnEvent = func(event pluginapi.Event) {
		if event.Type == pluginapi.TextEvent {
			fmt.Print(event.Text)
		}
	}
	if _, err := agent.Run(ctx, turn); err != nil {
		log.Panic(err)
	}
	// Output: Hello to you too.
}

func Example_ownStore() {
	defer enterProject()()
	ctx := context.Background()
	mine := stores.NewMemory() // stands for your store.Store

	agent, err := host.Open(ctx, host.Options{SessionStore: mine, ArtifactStore: mine})
	if err != nil {
		log.Panic(err)
	}
	defer agent.Close()
	if _, err := agent.Run(ctx, host.Turn{Prompt: "Hello", SessionID: "s"}); err != nil {
		log.Panic(err)
	}

	object, err := mine.Get(ctx, "session_s/session.json")
	fmt.Println(len(object.Data) > 0, err)
	// Output: true <nil>
}

func TestTheGuidesSnippetsAreFromTheExamples(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	read := func(path ...string) string {
		data, err := os.ReadFile(checkout.Path(path...))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	examples := words(read("host", "example_test.go"))
	snippets := regexp.MustCompile("(?s)```go\\s(.*?)```").FindAllStringSubmatch(read("docs", "guide", "go-api.md"), -1)
	if len(snippets) == 0 {
		t.Error("go-api.md has no Go")
	}
	for _, snippet := range snippets {
		if !strings.Contains(examples, words(snippet[1])) {
			t.Errorf("no example runs this part of go-api.md:\n%s", snippet[1])
		}
	}
}

// enterProject changes to a new folder that has an agent with a scripted model.
func enterProject() (leave func()) {
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	must(err)
	must(os.WriteFile(filepath.Join(dir, "agent.toml"), []byte(`model = { provider = "script", id = "replies.toml" }`), 0o666))
	must(os.WriteFile(filepath.Join(dir, "replies.toml"), []byte(`reply = [{ text = "Hello to you too." }]`), 0o666))
	must(os.Chdir(dir))
	return func() {
		must(os.Chdir(checkout.Path("host")))
		must(os.RemoveAll(dir))
	}
}
