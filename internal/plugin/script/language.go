// Package script knows the interpreters that run Python and JavaScript in the
// sandbox, and holds the libraries through which a script becomes a plugin.
package script

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/agenthost/agenthost/internal/plugin/sandbox"
)

//go:embed python/*.py python/agenthost/*.py javascript/*.js
var libraries embed.FS

// The folders that a script sees besides its grants.
const (
	scriptFolder  = "/dev/script"
	libraryFolder = "/dev/library"
	zoneFolder    = "/dev/zoneinfo"
)

// Language is an interpreter, and how scripts are given to it.
type Language struct {
	Name, Title string
	// The pinned release, the variable that names a local one, and bytes that any build has.
	URL, SHA256, File, Variable, Mark string
	// CodeTool is the tool of builtin:code, and CodeScript the library's script that has it.
	CodeTool, CodeScript, CodeHelp string

	args    []string
	main    string
	imports func(g *gathering, file string, text string) (rewritten string)
}

// Languages lists them all.
func Languages() []*Language { return []*Language{&python, &javascript} }

var python = Language{
	Name: "python", Title: "Python",
	URL:    "https://github.com/vmware-labs/webassembly-language-runtimes/releases/download/python%2F3.12.0%2B20231211-040d5a6/python-3.12.0.wasm",
	SHA256: "e5dc5a398b07b54ea8fdb503bf68fb583d533f10ec3f930963e02b9505f7a763",
	File:   "python.wasm", Variable: "AGENTHOST_PYTHON_WASM", Mark: "PYTHONHOME",
	CodeTool: "run_python", CodeScript: "run_code.py", CodeHelp: "Run a Python 3.12 program, and get what it prints. Only the standard library: no pandas or numpy.",
	args:    []string{"python", "-SuP", "-Xutf8", "-c", "import sys; sys.path.insert(0, '" + libraryFolder + "'); import agenthost._main as m; m.serve()"},
	imports: (*gathering).pythonImports,
}

var javascript = Language{
	Name: "javascript", Title: "JavaScript",
	URL:    "https://github.com/quickjs-ng/quickjs/releases/download/v0.17.0/qjs-wasi-reactor.wasm",
	SHA256: "1a4e0bce82f2faed14f5e2620174e3daf33e161bad75ce955ceeaca1f7c82572",
	File:   "qjs-wasi-reactor.wasm", Variable: "AGENTHOST_JS_WASM", Mark: "qjs:std",
	CodeTool: "run_js", CodeScript: "run_code.js", CodeHelp: "Run a JavaScript program, and get what it logs. No packages; of Node.js only fs.readFileSync and its kin.",
	args: []string{"qjs", "-m", libraryFolder + "/main.js"}, main: "qjs_init_argv",
	imports: (*gathering).javascriptImports,
}

// Named returns a language, or nil.
func Named(name string) *Language {
	for _, language := range Languages() {
		if name == language.Name || name == "js" && language == &javascript {
			return language
		}
	}
	return nil
}

// LibraryDigest changes with the libraries, and so with what they make of a script.
var LibraryDigest = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(libraries, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := libraries.ReadFile(name) // a folder has none
		fmt.Fprintf(hash, "%s %d %s", name, len(data), data)
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil))
})

// Code returns the script of builtin:code.
func (l *Language) Code() *Script {
	text, _ := libraries.ReadFile(l.Name + "/" + l.CodeScript) // embedded
	return &Script{Main: l.CodeScript, Files: map[string][]byte{l.CodeScript: text}}
}

// Resident returns the interpreter's side of a script. Compiled is the bytecode
// that describing it left, by path.
func (l *Language) Resident(s *Script, compiled map[string][]byte) *sandbox.Resident {
	own, library := fstest.MapFS{}, fstest.MapFS{}
	for name, data := range s.Files {
		own[name] = &fstest.MapFile{Data: data}
	}
	_ = fs.WalkDir(libraries, l.Name, func(name string, _ fs.DirEntry, _ error) error {
		if data, err := libraries.ReadFile(name); err == nil {
			library[name[len(l.Name)+1:]] = &fstest.MapFile{Data: data}
		}
		return nil
	})
	for path, data := range compiled {
		for folder, files := range map[string]fstest.MapFS{scriptFolder: own, libraryFolder: library} {
			if name, inside := strings.CutPrefix(path, folder+"/"); inside && fs.ValidPath(name) && strings.HasSuffix(name, ".pyc") {
				files[name] = &fstest.MapFile{Data: data}
			}
		}
	}
	folders := map[string]fs.FS{scriptFolder: own, libraryFolder: library}
	const systemZones = "/usr/share/zoneinfo"
	if info, err := os.Stat(systemZones); err == nil && info.IsDir() && l == &python {
		folders[zoneFolder] = os.DirFS(systemZones)
	}
	return &sandbox.Resident{Args: append(slices.Clip(l.args), s.Main), Main: l.main, Folders: folders}
}
