//go:build integration || components

package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/witjson"
	"github.com/agenthost/agenthost/test/checkout"
)

// installed is the path of something that scripts/install/components.sh has made.
func installed(name string) string { return checkout.Path(".tools/components", name) }

func readBytes(t testing.TB, file string) []byte {
	data, err := os.ReadFile(file)
	must(t, err)
	return data
}

func output(t testing.TB, stdin, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// A step is an export and its arguments, in which HANDLE stands for the last that was returned.
type step [2]string

func wasmtime(t testing.TB, steps []step, args ...string) string {
	var lines string
	for _, s := range steps {
		lines += fmt.Sprintf("[%q,%s]\n", s[0], s[1])
	}
	return output(t, lines, installed("bin/python"), append([]string{"testdata/components/oracle.py"}, args...)...)
}

// exact decodes JSON so that integers keep every digit, and other numbers compare as the narrower of our floats.
func exact(t testing.TB, text string, narrow bool) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	must(t, decoder.Decode(&value))
	var walk func(any) any
	walk = func(value any) any {
		switch v := value.(type) {
		case json.Number:
			if f, _ := v.Float64(); !strings.ContainsAny(string(v), ".e") {
				return string(v)
			} else if narrow {
				return fmt.Sprint(float32(f))
			} else {
				return fmt.Sprint(f)
			}
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = walk(v[key])
			}
		}
		return value
	}
	return walk(value)
}

// compareWithWasmtime makes the calls on one instance of each. It also checks their arguments by the schema.
func compareWithWasmtime(t *testing.T, file, folder string, steps []step) {
	answers := strings.Split(wasmtime(t, steps, file, folder), "\n")
	pool := newPool(t, readBytes(t, file), Policy{Mounts: []Mount{{Guest: "/p", Host: folder}}}, PoolOptions{Sticky: true})
	var handle string
	for i, s := range steps {
		function := pool.module.program.component.exports[s[0]].Type
		described, err := witjson.Schema(function, nil)
		must(t, err)
		compiled, err := schema.Compile(described)
		must(t, err)
		must(t, compiled.Validate([]byte(s[1])))

		data, err := pool.Call(t.Context(), Call{Export: s[0], Input: []byte(strings.ReplaceAll(s[1], `"HANDLE"`, handle))})
		if answers[i] == "TRAP" { // jco's guests fail on some negative numbers
			t.Logf("%s %.80s traps on wasmtime", s[0], s[1])
			wantError(t, err, Crashed, "")
			continue
		}
		got, result, outcome := string(data), function.Elem, "ok"
		if err != nil {
			wantError(t, err, Reported, "")
			got, outcome = err.Error(), "err"
		}
		if result.Kind == component.Result {
			f, _ := result.Field(outcome)
			result = f.Type
		}
		switch result.Kind {
		case component.String:
			data, _ = json.Marshal(got)
			got = string(data)
		case component.Own:
			if handle, got = got, `"HANDLE"`; !strings.HasPrefix(handle, `"counter#`) {
				t.Errorf("a handle is called %s", handle)
			}
		}
		if function.Elem.Kind == component.Result {
			got = fmt.Sprintf(`{%q:%s}`, outcome, got)
		}
		if narrow := !strings.HasSuffix(s[0], "f64"); !reflect.DeepEqual(exact(t, got, narrow), exact(t, answers[i], narrow)) {
			t.Errorf("%s %s:\n got %.300s\nwant %.300s", s[0], s[1], got, answers[i])
		}
	}
}

const values = "agenthost:guests/values#"

// everyType follows each call with one that asks the guest what it saw.
func everyType() (steps []step) {
	const padded = `{"tiny":255,"wide":18446744073709551615,"short":-2,"label":"né","maybe":0.1,"letter":"🦀"}`
	const sparse = `{"tiny":0,"wide":1,"short":32767,"label":"","letter":"a"}`
	mixed := []string{
		`{"tag":"nothing"}`, `{"tag":"tiny","val":-128}`, `{"tag":"single","val":-1.5}`, `{"tag":"double","val":2.25}`,
		`{"tag":"wide","val":9223372036854775809}`, `{"tag":"text","val":"x"}`, `{"tag":"both","val":[0.5,4294967295]}`,
	}
	for _, c := range []struct {
		name   string
		values []string
	}{
		{"bool", []string{"true", "false"}},
		{"s8", []string{"-128", "127"}}, {"u8", []string{"0", "255"}},
		{"s16", []string{"-32768", "32767"}}, {"u16", []string{"65535"}},
		{"s32", []string{"-2147483648", "2147483647"}}, {"u32", []string{"4294967295"}},
		{"s64", []string{"-9223372036854775808", "9223372036854775807"}}, {"u64", []string{"18446744073709551615", "9007199254740993"}},
		{"f32", []string{"0.1", "-3.4e38", "1e-45"}}, {"f64", []string{"0.1", "1.7976931348623157e308", "5e-324", "-2"}},
		{"char", []string{`"\u0000"`, `"é"`, `"\udbff\udfff"`}},
		{"string", []string{`""`, `"a\u0000\"<é>🦀\n"`, `"` + strings.Repeat("long ", 50_000) + `"`}},
		{"bytes", []string{"[]", "[0,255,128]"}},
		{"lists", []string{"[]", `[[],["a",""],["ü"]]`}},
		{"tuple", []string{`[7,-0.5,"t"]`}},
		{"enum", []string{`"red"`, `"blue"`}},
		{"few", []string{"[]", `["read","run"]`}}, {"many", []string{`["a","q","ae"]`, `["af"]`}},
		{"record", []string{padded, sparse}},
		{"variant", mixed},
		{"option", []string{"0", "65535"}},
		{"options", []string{"null", `{"some":null}`, `{"some":"s"}`}},
		{"results", []string{`[{"ok":null},{"err":null}]`}},
		{"nested", []string{
			`{"rows":[` + padded + "," + sparse + `],"outcome":{"ok":` + mixed[6] + `},"rights":["write"]}`,
			`{"rows":[],"outcome":{"err":"green"},"rights":[]}`,
		}},
	} {
		for _, value := range c.values {
			steps = append(steps, step{values + "echo-" + c.name, `{"v":` + value + "}"}, step{values + "last", "{}"})
		}
	}
	for _, value := range mixed {
		steps = append(steps, step{values + "echo-spilled", `{"a":` + padded + `,"b":` + value + `,"c":` + sparse + "}"}, step{values + "last", "{}"})
	}
	return append(steps,
		step{values + "echo-option", "{}"}, step{values + "last", "{}"},
		step{values + "divide", `{"a":1,"b":8}`}, step{values + "divide", `{"a":1,"b":0}`}, step{values + "divide", `{"a":-1e308,"b":0.1}`},
		step{values + "[constructor]counter", `{"start":40}`}, step{values + "[method]counter.add", `{"self":"HANDLE","n":2}`},
		step{values + "peek", `{"lent":"HANDLE"}`}, step{values + "spend", `{"given":"HANDLE"}`},
	)
}

func TestIntegrationComponentsAnswerAsOnWasmtime(t *testing.T) {
	folder, steps := t.TempDir(), everyType()
	writeFiles(t, folder, "a.txt", "sub/b.txt")
	for _, action := range []string{"read /p/a.txt", "read /p/sub/../sub/b.txt", "list /p", "stat /p/a.txt", "read /p/none", "read /p/a.txt/x", "list /p/a.txt", "read /p/../x"} {
		steps = append(steps, step{"do", `{"action":"` + action + `"}`})
	}
	compareWithWasmtime(t, installed("python.wasm"), folder, steps)
}

func TestIntegrationComponentsAreContainedToo(t *testing.T) {
	python, core := readBytes(t, installed("python.wasm")), guest
	guest = func(testing.TB) []byte { return python }
	defer func() { guest = core }()
	for _, test := range []func(*testing.T){
		TestAReportedErrorKeepsTheInstance, TestAMemoryCapBelowTheModulesMinimum, TestCancellingStopsAGuest,
		TestClockAndRandomnessAreReal, TestOnlyGrantedVariablesPass, TestGuestOutputNeverReachesTheHostsOwn,
		TestNoFolderByDefault, TestAReadOnlyFolder, TestAWritableFolder, TestNoWayOutOfAFolder, TestHiddenPathsAreNotThere,
		TestModulesAndSourcesCannotBeChanged, TestAFolderThatCannotBeMounted,
		TestOnlyGrantedHostsAreReached, TestASecretGoesToItsHostAndNowhereElse, TestLimitsHoldDuringARequest,
		TestAnInstanceServesOneOwner, TestParallelCallsDoNotMix, TestIdleAndSwollenInstancesAreDropped,
		componentsMisbehave, componentsWrite, componentsGetNoSocket,
	} {
		t.Run(filepath.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())[1:], test)
	}
}

func componentsMisbehave(t *testing.T) {
	brief, small := Policy{Timeout: 300 * time.Millisecond}, Policy{Memory: 48 << 20, MaxOutput: 1024}
	for _, c := range []misbehaviour{
		{"spin", brief, Timeout, `timeout = "300ms"`},
		{"sleep", brief, Timeout, `timeout = "300ms"`},
		{"babble", brief, Timeout, `timeout = "300ms"`},
		{"hoard -1", small, OutOfMemory, `memory = "48MiB"`},
		{"handles", small, OutOfMemory, `memory = "48MiB"`},
		{"flood 1025", small, TooLarge, `max_output = "1KiB"`},
		{"flood much", small, Crashed, "it crashed: ValueError: invalid literal"},
		{"abort", small, Crashed, "it crashed"},
		{"exit 0", small, Crashed, "exit status 0, and no reply"},
		{"exit 1", small, Crashed, "exit status 1"},
	} {
		c.run(t)
	}
}

func echoServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s [%s] %s", r.Method, r.URL, r.Header.Get("X-Guest"), body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func componentsWrite(t *testing.T) {
	pool, _ := project(t, guest(t), true)
	wantOutput(t, pool, "append /p/notes.txt !", "done")
	wantOutput(t, pool, "touch /p/notes.txt", "done")
	wantOutput(t, pool, "stat /p/notes.txt", "10 1.0")
	wantOutput(t, pool, "read /p/notes.txt", "notes.txt!")
	for range 200 { // more than may be open at once
		wantOutput(t, pool, "append /p/sub/a.txt !", "done")
		wantOutput(t, pool, "list /p/sub", "a.txt")
	}
	url := echoServer(t)
	wantOutput(t, guestPool(t, Policy{Hosts: []string{url}}), "post "+url+"/a?b=c née", "POST /a?b=c [one, two] née")
}

func componentsGetNoSocket(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	pool := guestPool(t, Policy{Hosts: []string{"http://" + listener.Addr().String()}})
	_, err = do(t, pool, fmt.Sprint("connect ", listener.Addr().(*net.TCPAddr).Port))
	wantError(t, err, Reported, "Permission denied")
}

func TestIntegrationComponentsWrapAPreview1Command(t *testing.T) {
	dir := t.TempDir()
	core, wrapped := filepath.Join(dir, "core.wasm"), filepath.Join(dir, "wrapped.wasm")
	t.Setenv("GOOS", "wasip1")
	t.Setenv("GOARCH", "wasm")
	output(t, "", "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", core, "../testdata/command")
	output(t, "", installed("bin/wasm-tools"), "component", "new", core, "-o", wrapped,
		"--adapt", "wasi_snapshot_preview1="+installed("package/lib/wasi_snapshot_preview1.command.wasm"))
	pool := newPool(t, readBytes(t, wrapped), Policy{MaxOutput: 100}, PoolOptions{})
	run := func(args ...string) (string, error) {
		command := &Command{Args: args}
		stdout, err := pool.Call(t.Context(), Call{Command: command, Input: []byte("stdin")})
		return fmt.Sprintf("%s|%s|%d", stdout, command.Stderr, command.ExitCode), err
	}
	// Until exit-with-code, WASI 0.2 had only success and failure.
	for arg, want := range map[string]string{"a b": "<name><a b>stdin||0", "fail": "so far|no good|1"} {
		if got, err := run("name", arg); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	_, err := run("name", "flood")
	wantError(t, err, TooLarge, "its output")
}
