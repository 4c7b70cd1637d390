//go:build unix

package owntools

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
)

func TestACommandGetsValuesAsWholeArgumentsAndNeverAsOptions(t *testing.T) {
	t.Setenv("A_KEY", "hidden")
	p := open(t, nil, `
[[command]]
name = "show"
schema = { type = "object", properties = { a = { type = "string" }, b = { type = "string" }, more = { type = "array" } } }
argv = ["printf", "<%s>", "{a}{b}", "--name={b}", "{more}"]
[[command]]
name = "after_dashes"
params = { a = "" }
argv = ["printf", "%s %s", "--", "{a}"]
[[command]]
name = "where"
argv = ["sh", "-c", "cat here; echo $OWN$A_KEY >&2; exit 3"]
dir = "./sub"
env = { OWN = "own" }
[[command]]
name = "flood"
argv = ["sh", "-c", "echo first; yes | head -c 20000000; echo last"]
[[plugin]]
source = "builtin:approval"
config = { default = "allow", rules = [{ action = "deny", args = { a = "secret" } }] }
`, files{"sub/here": "found\n"})
	p.gives("show", `{"a": "x; $(id) {b} *", "more": ["1 2", 3]}`, "<x; $(id) {b} *><--name=><1 2><3>")
	p.gives("show", `{"a": "x", "b": "-y"}`, "<x-y><--name=-y>")
	for _, arguments := range []string{`{"a": "-exec=id"}`, `{"b": "--all"}`, `{"more": ["a", "-b"]}`, `{"more": [-1]}`} {
		p.fails("show", arguments, "would be read as an option")
	}
	p.gives("after_dashes", `{"a": "-n"}`, "-- -n")
	p.fails("show", `{"a": "secret"}`, "denied")
	p.fails("where", `{}`, "found\nown\n\nexit status 3")
	if text, _ := p.call("flood", `{}`); !strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "last\n") || !strings.Contains(text, "[11611403 bytes are left out here]") {
		t.Errorf("a long output of %d bytes lost an end or its note", len(text))
	}
	refused(t, "[[command]]\nname = 'x'\nparams = { p = '' }\nargv = ['{p}']", nil, "agent.toml:4", "the program is fixed")
	refused(t, "[[command]]\nname = 'x'\nparams = { p = '' }\nargv = ['a.cmd', '{p}']", nil, "read by a shell")
	refused(t, "[[command]]\nname = 'x'\nargv = ['a', '{p}']", nil, "{p} names no parameter")
	refused(t, strings.Repeat("[[command]]\n", 1001), nil, "the limit is 1000")
	refused(t, strings.Repeat("\n", 32<<20+1), nil, "over the limit of 32 MiB")
	open(t, nil, "[[command]]\nname = 'x'\nparams = { p = '' }\nargv = ['echo', '{p}']", nil).fails("x", `{"p": "a\u0000"}`, "holds a NUL")
}

func TestACommandsTimeoutEndsItsChildren(t *testing.T) {
	p := open(t, nil, `
[[command]]
name = "hang"
argv = ["sh", "-c", "sleep 600 & echo $! > child; echo begun; wait"]
timeout = "1s"
`, nil)
	p.fails("hang", `{}`, "begun", `time limit (timeout = "1s")`)
	text, _ := os.ReadFile(filepath.Join(p.dir, "child"))
	child, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	agenttest.Eventually(t, "the child has ended", func() bool {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(child) + "/stat")
		return syscall.Kill(child, 0) != nil || strings.Contains(string(status), ") Z ")
	})
}
