// Command platforms type-checks the binary for the systems that no test runs on.
// Compiling all its dependencies for each would take minutes.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	for _, system := range []string{"darwin", "windows"} {
		mode := packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps
		loaded, err := packages.Load(&packages.Config{Mode: mode, Env: append(os.Environ(), "GOOS="+system)}, "./cmd/agenthost")
		if err != nil || packages.PrintErrors(loaded) > 0 {
			log.Fatalf("agenthost does not build for %s: %v", system, err)
		}
	}
}
