// Command generate builds every bundled plugin into bin/plugins, and packs it
// for embedding. Run it from the module's root.
package main

import (
	"context"
	"log"
	"path/filepath"

	"github.com/agenthost/agenthost/internal/plugin/builtin"
)

const packed = "internal/plugin/builtin/modules"

func main() {
	log.SetFlags(0)
	output, err := filepath.Abs("bin/plugins")
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range builtin.Names() {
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
