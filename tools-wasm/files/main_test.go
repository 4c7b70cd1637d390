package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

const testCap = 200

type arguments = map[string]any

// folder is the granted folder of a test.
type folder struct {
	*testing.T
	harness *plugintest.Harness
	dir     string
}

func newFolder(t *testing.T, config string, files map[string]string) *folder {
	t.Chdir(t.TempDir())
	dir, _ := os.Getwd()
	f := &folder{t, plugintest.Load(t, plugin, fmt.Sprintf(`{"max_answer_tokens":%d%s}`, testCap, config)), dir}
	f.harness.Grant(pluginapi.Folders{Write: []string{dir}})
	for name, content := range files {
		f.must(os.MkdirAll(filepath.Dir(name), 0o777))
		f.must(os.WriteFile(name, []byte(content), 0o666))
	}
	return f
}

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// call returns a tool's answer or error, with the folder's path shown as "~".
func (f *folder) call(tool string, args arguments) string {
	f.Helper()
	input, _ := json.Marshal(args)
	text, err := f.harness.Tool(tool, strings.ReplaceAll(string(input), "~", f.dir))
	if err != nil {
		text = "error: " + err.Error()
	}
	if n := tokens.Text(text); n > testCap {
		f.Errorf("%s %s: the answer has %d tokens", tool, input, n)
	}
	return strings.ReplaceAll(text, f.dir, "~")
}

func (f *folder) expect(tool string, args arguments, want string) {
	f.Helper()
	if got := f.call(tool, args); got != want && (!strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want)) {
		f.Errorf("%s %v\ngot  %q\nwant %q", tool, args, got, want)
	}
}

// all follows an answer's notes to the end, and returns the lines of all answers.
func (f *folder) all(tool string, args arguments) string {
	f.Helper()
	note := regexp.MustCompile(`(?:^|\n)\[(?:[^\n]*(?:more:|not finished:) ([^\n]*)|[^\n]*)\]$`)
	var whole strings.Builder
	for range 10000 {
		text := f.call(tool, args)
		found := note.FindStringSubmatch(text)
		if found == nil {
			return whole.String() + text + "\n"
		}
		text = strings.TrimSuffix(text, found[0])
		if whole.WriteString(text); !strings.Contains(found[1], "column=") && found[0][0] == '\n' {
			whole.WriteByte('\n')
		}
		if found[1] == "" {
			return whole.String()
		}
		delete(args, "column")
		for _, pair := range regexp.MustCompile(`(\w+)=(\S+)`).FindAllStringSubmatch(found[1], -1) {
			args[pair[1]] = json.RawMessage(pair[2])
		}
	}
	f.Fatalf("%s %v never ends", tool, args)
	return ""
}

func smallChunks(t *testing.T, size int) {
	usual := chunkSize
	chunkSize = size
	t.Cleanup(func() { chunkSize = usual })
}

func encoded(label, text string) string {
	e, err := textenc.Named(label)
	if err != nil {
		panic(err)
	}
	raw, err := e.Encode(text)
	if err != nil {
		panic(err)
	}
	return string(raw)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

// logInEveryForm is ASCII for a long while, so that its encoding shows late.
func logInEveryForm() (log string, files map[string]string) {
	for i := 1; i <= 600; i++ {
		if log += "entry " + strconv.Itoa(i); i > 500 {
			log += " 表示の確認"
		}
		log += "\n"
	}
	return log, map[string]string{
		"plain":   log,
		"unended": strings.TrimSuffix(log, "\n"),
		"bom":     "\ufeff" + withCRLF(log),
		"sjis":    encoded("shift_jis", withCRLF(log)),
		"euc":     encoded("euc-jp", log),
		"utf16":   encoded("utf-16le", "\ufeff"+withCRLF(log)),
		"utf16be": encoded("utf-16be", log),
		"gz":      gzipped(log[:1000]) + gzipped(log[1000:]),
		"sjis.gz": gzipped(encoded("shift_jis", log)),
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	smallChunks(t, 100)
	log, files := logInEveryForm()
	f := newFolder(t, "", files)
	for name := range files {
		if got := f.all("read_file", arguments{"path": name}); got != log {
			t.Errorf("%s reads as %q", name, got)
		}
		for _, last := range []int{1, 2, 50, 600, 700} {
			lines := strings.SplitAfter(log, "\n")
			if got := f.all("read_file", arguments{"path": name, "start_line": -last}); got != strings.Join(lines[max(600-last, 0):], "") {
				t.Errorf("the last %d lines of %s read as %q", last, name, got)
			}
		}
		readAs, note := "", ""
		if encoding := map[string]string{"sjis": "Shift_JIS", "sjis.gz": "Shift_JIS", "euc": "EUC-JP"}[name]; encoding != "" {
			readAs, note = "; read as "+encoding, "\n[read as "+encoding+"]"
		}
		f.expect("read_file", arguments{"path": name, "start_line": 601}, "[the file has 600 lines]")
		f.expect("search_files", arguments{"path": name, "pattern": "確認$", "count": true}, "~/"+name+": 100\n[100 matching lines"+readAs+"]")
		f.expect("search_files", arguments{"path": name, "pattern": `(?i)^ENTRY 500$`, "context": 1}, "~/"+name+"\n499-entry 499\n500:entry 500\n501-entry 501 表示の確認"+note)
		// The second byte of 表 in Shift_JIS is that of a backslash.
		f.expect("search_files", arguments{"path": name, "pattern": `\\`}, "[0 matching lines]")
	}
	f.expect("read_file", arguments{"path": "sjis", "start_line": 550, "lines": 1}, "entry 550 表示の確認\n[lines 550-550 of 7.6 kB; Shift_JIS; more: start_line=551]")
}

func TestLongLines(t *testing.T) {
	long := strings.Repeat("東京a", 1000) + "needle" + strings.Repeat("b", 2000)
	huge := strings.Repeat("x", maxChunk+10) + "needle\nlast"
	f := newFolder(t, "", map[string]string{"a": "short\n" + long + "\n\nend\n", "huge": huge})
	if got := f.all("read_file", arguments{"path": "a"}); got != "short\n"+long+"\n\nend\n" {
		t.Errorf("got %q", got)
	}
	if got := f.call("search_files", arguments{"path": "a", "pattern": "needle"}); !regexp.MustCompile(`^~/a\n2:\[column 29\d\d\]….*needleb+…$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
	f.expect("read_file", arguments{"path": "huge", "column": maxChunk + 9}, "xxneedle\nlast")
	f.expect("read_file", arguments{"path": "huge", "start_line": -1}, "last\n[lines 2-2, the end]")
}

func TestAnswersGoOnWhereTheyStopped(t *testing.T) {
	smallChunks(t, 64)
	files, wantList, wantMatches := map[string]string{"node_modules/x.txt": "hit", "a.bin": "hit\x00\x00"}, "", ""
	for _, dir := range []string{"a", "a/z", "a.b"} {
		for i := 10; i < 50; i++ {
			name := fmt.Sprintf("%s/%d.txt", dir, i)
			files[name] = strings.Repeat("miss\n", 20) + "hit\nmiss\nhit\n"
			wantList += name + " 113 B\n"
			wantMatches += "21:hit\n23:hit\n"
		}
	}
	for _, config := range []string{"", `,"max_seconds":0`} {
		f := newFolder(t, config, files)
		if got := strings.ReplaceAll(f.all("list_files", arguments{"glob": "*.txt"}), "~:\n", ""); got != wantList {
			t.Errorf("%s: listed %q", config, got)
		}
		if config != "" { // with no time at all, passing over lines has to fail
			chunkSize = 1000
		}
		got := f.all("search_files", arguments{"pattern": "hit"})
		if got = regexp.MustCompile(`~.*\n`).ReplaceAllString(got, ""); got != wantMatches {
			t.Errorf("%s: found %q", config, got)
		}
	}
}

func TestListAndFaults(t *testing.T) {
	var numbers string
	for i := range 5000 {
		numbers += strconv.Itoa(i*i) + "\n"
	}
	f := newFolder(t, "", map[string]string{"src/a.go": "x", "empty": "", "bin": "\x7fELF\x00\x00\x00", "cut.gz": gzipped(numbers)[:5000]})
	f.expect("list_files", nil, "~:\nbin 7 B\ncut.gz 5 kB\nempty 0 B\nsrc/")
	f.expect("list_files", arguments{"path": "/", "glob": "src/*.{go,rs}"}, "~:\nsrc/a.go 1 B")
	f.expect("list_files", arguments{"glob": "*.py"}, "[no files in ~]")
	f.expect("list_files", arguments{"glob": "[a"}, `error: "[a" is not a valid glob`)
	f.expect("read_file", arguments{"path": "empty", "start_line": -5}, "[the file has 0 lines]")
	f.expect("read_file", arguments{"path": "src"}, "error: ~/src: it is a folder")
	f.expect("read_file", arguments{"path": "bin"}, "error: ~/bin: it is binary data")
	f.expect("read_file", arguments{"path": "nope"}, "error: ~/nope does not exist")
	f.expect("read_file", arguments{"path": "../x"}, "error: ../x is outside the folders that you may use: ~")
	f.expect("read_file", arguments{"path": "cut.gz", "start_line": 4000}, "error: ~/cut.gz: its gzip data is damaged or cut short")
	f.expect("search_files", arguments{"pattern": "("}, "error: error parsing regexp: missing closing )")
	f.expect("search_files", arguments{"pattern": "^144$"},
		"~/cut.gz\n13:144\n[skipped 1 binary file; could not read all of 1 file, such as ~/cut.gz: its gzip data is damaged or cut short (unexpected EOF)]")
}

func FuzzMatcherAgreesWithRegexp(f *testing.F) {
	for _, pattern := range []string{``, `^$`, `a.c`, `(?i)straße|K`, `\bcat\b`, `\Bat$`, `^\d{2,3}ms`, `[^\x00-\x7f]+の`, `(a|b)*a(a|b){13}c`, `\r`, `(?s)a.`, `\s$`} {
		f.Add(pattern, "abc\r\n\ncat \ncats at\n120ms\nSTRAßE\n東京の\n\xff\ra\nk\n"+strings.Repeat("abbabaaabbbbabaababbbaaaaba", 3)+"c")
	}
	// Characters that share their first bytes, whole and cut short.
	f.Add(`東京$|\x{fffd}あ`, "東東杲京\n東\xe6\x9d\n東京\n東\xe4\xbaあ\n東亭\n東京\n東\xe6")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		oracle, err := regexp.Compile(pattern)
		if err != nil {
			return
		}
		m, err := newMatcher(pattern)
		if err != nil {
			t.Fatal(err)
		}
		rest := []byte(text)
		for line := range bytes.Lines(rest) {
			length, end := m.firstLine(rest)
			if want := oracle.Match(trimLineEnd(line)); length != len(line) || want != (end >= 0) {
				t.Fatalf("%q on %q: length %d, match ends at %d; regexp says %v", pattern, line, length, end, want)
			}
			rest = rest[length:]
		}
	})
}

func TestMatcherOutgrowsItsTable(t *testing.T) {
	m, _ := newMatcher(`1[01]{14}x`)
	var line []byte
	for i := range int64(5000) {
		line = strconv.AppendInt(line, i*7919, 2)
	}
	for tail, want := range map[string]bool{"100000000000000x": true, "000000000000000x": false} {
		if _, end := m.firstLine([]byte(string(line) + tail)); end >= 0 != want || len(m.states) > maxStates {
			t.Errorf("%s: match ends at %d, with %d states", tail, end, len(m.states))
		}
	}
}

func TestLineNumbersAndEncodingOnRequest(t *testing.T) {
	f := newFolder(t, "", map[string]string{"a": "x\ny\nz\n", "pl": encoded("windows-1250", "Łódź\n"), "faulty": "東京の天気は晴れ a\xe9 a\xe8\n"})
	f.expect("read_file", arguments{"path": "a", "start_line": 2, "line_numbers": true}, "2:y\n3:z\n[lines 2-3, the end]")
	f.expect("read_file", arguments{"path": "pl", "encoding": "windows-1250"}, "Łódź\n[windows-1250]")
	f.expect("search_files", arguments{"pattern": "Łódź", "encoding": "windows-1250", "count": true}, "~/pl: 1\n[1 matching line; read as windows-1250]")
	f.expect("read_file", arguments{"path": "pl", "encoding": "polish"}, `error: ~/pl: "polish" is not a known encoding`)
	f.expect("read_file", arguments{"path": "faulty"}, `東京の天気は晴れ a\xE9 a\xE8`)
}
