// Package scaffold writes a new plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	_ "github.com/agenthost/agenthost" // fills sources.Files
	"github.com/agenthost/agenthost/internal/base/sources"
	"github.com/agenthost/agenthost/internal/config"
)

//go:embed template
var templates embed.FS

// ErrRefused marks a folder that no plugin can be started in.
var ErrRefused = errors.New("cannot start a plugin")

// Write starts a tool plugin, or else a hook plugin, in dir, which must be new
// or empty. The folder gets a copy of the SDK, so it builds with no download.
func Write(dir string, hook bool) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(absolute)
	if !regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`).MatchString(name) {
		return fmt.Errorf("%w in %s: the folder names the plugin, so use a letter, then letters, digits, _ and -", ErrRefused, dir)
	}
	if entries, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	} else if len(entries) > 1 || len(entries) == 1 && entries[0].Name() != ".git" {
		return fmt.Errorf("%w in %s: it is not empty, and is left as it is", ErrRefused, dir)
	}

	files, goLine := sdkFiles()
	kind := kindOf(hook)
	fill := strings.NewReplacer("NAME", name, "GO_LINE", goLine)
	for file, template := range map[string]string{"main.go": kind, "main_test.go": kind + "_test", "go.mod": "mod", ".gitignore": "ignore"} {
		text, _ := templates.ReadFile("template/" + template + ".txt") // embedded
		files[file] = fill.Replace(string(text))
	}
	for file, text := range files {
		file = filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func kindOf(hook bool) string {
	if hook {
		return "hook"
	}
	return "tool"
}

// WriteScript starts a script in a new file, in the language that its name gives.
func WriteScript(file string, hook bool) error {
	text, err := templates.ReadFile("template/" + kindOf(hook) + "_" + config.Format(file) + ".txt")
	if _, statErr := os.Lstat(file); statErr == nil {
		return fmt.Errorf("%w in %s: it exists, and is left as it is", ErrRefused, file)
	} else if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o777)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o666)
}

// sdkFiles returns the SDK as a module of its own, and the go line that it needs.
func sdkFiles() (files map[string]string, goLine string) {
	// Embedded files cannot fail to read.
	ownMod, _ := fs.ReadFile(sources.Files, "go.mod")
	line := func(word string) string {
		return string(regexp.MustCompile(`(?m)^` + word + ` \S+`).Find(ownMod))
	}
	files = map[string]string{"sdk/go.mod": line("module") + "\n\n" + line("go") + "\n"}
	for _, dir := range []string{"pluginapi", "pluginapi/internal/bridge", "pluginapi/plugintest", "internal/base/contract", "internal/base/jsonline", "internal/base/tokens"} {
		names, _ := fs.Glob(sources.Files, dir+"/*.go")
		for _, name := range names {
			if !strings.HasSuffix(name, "_test.go") {
				text, _ := fs.ReadFile(sources.Files, name)
				files[path.Join("sdk", name)] = string(text)
			}
		}
	}
	return files, line("go")
}
