// Package child starts the programs that run outside the sandbox.
package child

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Command prepares a program in a process group of its own.
func Command(argv []string, dir string, env map[string]string) *exec.Cmd {
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env = dir, environment(env)
	command.WaitDelay = time.Second // its children may keep its output open
	ownGroup(command)
	return command
}

// environment keeps the agent's credentials from a program: it has what any
// program needs in order to run, and what its entry names.
func environment(own map[string]string) []string {
	common := strings.Fields(`PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL LC_CTYPE TZ TMPDIR
		HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR
		APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE`)
	pairs := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(common, strings.ToUpper(name))
	})
	for name, value := range own {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}
