package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func (f *folder) holds(name, want string) {
	f.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		f.Errorf("%s holds %q (%v)\nwant %q", name, got, err, want)
	}
	if left, _ := filepath.Glob(".agenthost*"); left != nil {
		f.Errorf("left behind: %v", left)
	}
}

func TestEditKeepsEveryOtherByte(t *testing.T) {
	// In Shift_JIS, 0x8790 is a second code for ≒, which an encoder would not choose.
	const sjis = "\x95\x5c\x8e\xa6\x82\xcc\x87\x90\r\n"
	for name, c := range map[string]struct{ before, old, replacement, after string }{
		"crlf":      {"a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc"},
		"mixed":     {"a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"},
		"across":    {"a\r\nb\nc\r\n", "\nb\nc", "", "a\r\n"},
		"last line": {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"bom":       {"\ufeffa\n", "a", "é", "\ufeffé\n"},
		"faulty":    {"東京の天気\xff a", "a", "b", "東京の天気\xff b"},
		"sjis":      {sjis + "\\\r\n", `\`, "東\n", sjis + "\x93\x8c\r\n\r\n"},
		"latin":     {"caf\xe9 noir", "é n", "è N", "caf\xe8 Noir"},
		"utf16":     {encoded("utf-16le", "\ufeff😀a\r\nb"), "a\nb", "😀\n", encoded("utf-16le", "\ufeff😀😀\r\n")},
	} {
		f := newFolder(t, "", map[string]string{name: c.before})
		if got := f.call("edit_file", arguments{"path": name, "old": c.old, "new": c.replacement}); !strings.Contains(got, "replaced 1 occurrence") {
			t.Errorf("%s: %s", name, got)
		}
		f.holds(name, c.after)
	}
}

func FuzzEditAcrossSeams(f *testing.F) {
	f.Add(strings.Repeat("表示の aab\n確認\n", 40), "b\n確", "東", uint8(7))
	f.Add(strings.Repeat("a", 301), "aa", "a", uint8(0))
	f.Fuzz(func(t *testing.T, text, old, replacement string, chunk uint8) {
		text = "ascii first, then 日本語のテキスト\n" + text
		if old == "" || !strings.Contains(text, old) || strings.Trim(text[len("ascii first, then 日本語のテキスト"):]+old+replacement, "表示の確認東 ab\n") != "" {
			return
		}
		smallChunks(t, int(chunk)+1)
		for _, label := range []string{"utf-8", "shift_jis", "utf-16be"} {
			mark := map[string]string{"utf-16be": "\ufeff"}[label]
			dir := newFolder(t, "", map[string]string{"f": encoded(label, mark+withCRLF(text))})
			dir.call("edit_file", arguments{"path": "f", "old": old, "new": replacement, "all": true})
			dir.holds("f", encoded(label, mark+withCRLF(strings.ReplaceAll(text, old, replacement))))
		}
	})
}

func TestFailedChangeLeavesTheFile(t *testing.T) {
	smallChunks(t, 16)
	files := map[string]string{"a": "x\ny\nx\n", "sjis": encoded("shift_jis", "東京の天気"), "gz": gzipped("x"), "long": strings.Repeat("x", 999)}
	f := newFolder(t, "", files)
	f.expect("edit_file", arguments{"path": "a", "old": "x", "new": "z"}, "error: ~/a: old occurs 2 times (line 1, 3)")
	f.expect("edit_file", arguments{"path": "a", "old": "q", "new": "z"}, "error: ~/a: old does not occur")
	f.expect("edit_file", arguments{"path": "a", "old": "", "new": "z"}, "error: old is empty")
	f.expect("edit_file", arguments{"path": "b", "old": "x", "new": "z"}, "error: ~/b does not exist")
	f.expect("edit_file", arguments{"path": "sjis", "old": "天気", "new": "😀"}, "error: ~/sjis: Shift_JIS has no character '😀'")
	f.expect("write_file", arguments{"path": "gz", "content": "z"}, "error: ~/gz: it is gzipped")
	for name, content := range files {
		f.holds(name, content)
	}
	f = newFolder(t, `,"max_seconds":0`, files)
	f.expect("edit_file", arguments{"path": "long", "old": "x", "new": "z", "all": true}, "error: ~/long: this takes longer")
	f.holds("long", files["long"])
}

func TestWrite(t *testing.T) {
	f := newFolder(t, "", map[string]string{"sjis": encoded("shift_jis", "東京の天気\r\n"), "real/a": "a"})
	f.expect("write_file", arguments{"path": "new/dir/a", "content": "東\n"}, "~/new/dir/a: wrote 4 B")
	f.holds("new/dir/a", "東\n")
	f.call("write_file", arguments{"path": "sjis", "content": "大阪の天気\n"})
	f.call("write_file", arguments{"path": "sjis", "content": "晴れ\n", "append": true})
	f.holds("sjis", encoded("shift_jis", "大阪の天気\r\n晴れ\r\n"))

	f.must(os.Symlink("real/a", "link"))
	f.call("write_file", arguments{"path": "link", "content": "b"})
	f.holds("real/a", "b")
}

func TestDrafts(t *testing.T) {
	f := newFolder(t, "", map[string]string{"a": "one"})
	j := &job{folders: []string{f.dir}, started: time.Now()}
	stalled, err := j.newDraft(f.dir + "/a")
	f.must(err)
	if _, err := j.newDraft(f.dir + "/a"); err == nil {
		t.Fatal("two calls hold one file")
	}
	past := time.Now().Add(-2 * abandonedAfter)
	f.must(os.Chtimes(stalled.file.Name(), past, past))
	f.must(os.Chtimes(stalled.lock, past, past))
	f.expect("edit_file", arguments{"path": "a", "old": "one", "new": "two"}, "~/a: replaced 1 occurrence (line 1)")
	if stalled.commit() == nil {
		t.Error("an abandoned draft was committed")
	}

	overtaken, err := j.newDraft(f.dir + "/a")
	f.must(err)
	f.must(os.WriteFile("a", []byte("saved by an editor"), 0o666))
	if overtaken.commit() == nil {
		t.Error("a draft undid another program's change")
	}
	overtaken.close()
	f.holds("a", "saved by an editor")
}
