package builtin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/agenthost/agenthost/internal/base/gobuild"
)

// The joined module links the plugins that are almost all Go's runtime and the
// SDK, so that a run compiles and loads that code once. Each entry still has
// instances and grants of its own.
const joinedName = "joined"

var joinedParts = []string{"printer", "window", "summarizer", "memory", "toolsearch", "largedata"}

// partVariable tells an instance of the joined module which plugin it is.
const partVariable = "AGENTHOST_BUILTIN"

const joinedMain = `package main

import (
	"os"

	"%[1]s/pluginapi"
%[2]s)

var parts = map[string]*pluginapi.Definition{
%[3]s}

// The host calls the newest definition.
func init() { *pluginapi.Define[struct{}](nil) = *parts[os.Getenv(%[4]q)] }

func main() {}
`

// BuildJoined is Build for the joined module.
func BuildJoined(ctx context.Context, wasmFile, dir string) error {
	const module = "github.com/agenthost/agenthost"
	return inCopyOfSources(func(root string) error {
		var imports, parts strings.Builder
		for _, name := range joinedParts {
			if err := makeImportable(filepath.Join(root, folderOf(name)), name); err != nil {
				return err
			}
			fmt.Fprintf(&imports, "%q\n", module+"/"+folderOf(name))
			fmt.Fprintf(&parts, "%q: %[1]s.Plugin,\n", name)
		}
		main := fmt.Sprintf(joinedMain, module, &imports, &parts, partVariable)
		if err := os.WriteFile(filepath.Join(root, "main.go"), []byte(main), 0o666); err != nil {
			return err
		}
		if err := gobuild.Module(ctx, root, wasmFile); err != nil {
			return err
		}
		return pack(joinedName, wasmFile, dir)
	})
}

// makeImportable turns a plugin's package main into one that exports it.
func makeImportable(dir, name string) error {
	clause := regexp.MustCompile(`(?m)^package main\b`)
	files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, file := range files {
		code, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(file, clause.ReplaceAll(code, []byte("package "+name)), 0o666)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "export.go"), []byte("package "+name+"\n\nvar Plugin = plugin\n"), 0o666)
}
