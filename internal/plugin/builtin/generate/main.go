// Command generate builds every bundled plugin into bin/plugins, and packs it
// for embedding. Run it from the module's root.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	"github.com/agenthost/agenthost/pluginapi"
)

const packed = "internal/plugin/builtin/modules"

func main() {
	log.SetFlags(0)
	output, err := filepath.Abs("bin/plugins")
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range builtin.Modules() {
		if err := builtin.Build(context.Background(), name, filepath.Join(output, name+".wasm"), packed); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
	if err := builtin.BuildJoined(context.Background(), filepath.Join(output, "..", "joined.wasm"), packed); err != nil {
		log.Fatal(err)
	}
	if err := describeFirstEntries(context.Background(), packed); err != nil {
		log.Fatal(err)
	}
}

// firstEntries are what a first run is likely to list: the default agent, the
// file that init writes, and the shipped agent.toml.
var firstEntries = []struct{ name, config string }{
	{"offloader", `{}`},
	{"offloader", `{"max_result_tokens":2500,"preview_tokens":1000}`},
	{"sql", `{}`},
	{"window", `{}`},
	{"window", `{"window_size":40}`},
	{"printer", `{}`},
	{"largedata", `{}`},
}

// describeFirstEntries leaves their descriptions beside the packed modules,
// which spares a first run the loading of plugins that it will not call.
func describeFirstEntries(ctx context.Context, packed string) error {
	loader := plugin.Loader{Engine: sandbox.NewEngine(""), Resolver: source.Resolver{CacheDir: packed}}.Reporting(func(pluginapi.Event, bool) {})
	var current []string
	for _, first := range firstEntries {
		built, _ := builtin.Packed(os.DirFS(packed), ".", first.name) // just now
		module := source.Module{Digest: built.Digest, Read: built.Read, Env: built.Env, Builtin: true}
		entry := config.Plugin{Name: first.name, Config: json.RawMessage(first.config)}
		if _, err := loader.Describe(ctx, entry, module); err != nil {
			return fmt.Errorf("%s: %w", first.name, err)
		}
		current = append(current, plugin.DescriptionName(entry, module))
	}
	dir := filepath.Join(packed, builtin.DescriptionsFolder)
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if err == nil && !slices.Contains(current, file.Name()) {
			err = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
	return err
}
