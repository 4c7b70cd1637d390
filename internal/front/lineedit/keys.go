package lineedit

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/nyaosorg/go-readline-ny"
	"github.com/nyaosorg/go-readline-ny/keys"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// nextKey takes the first key off what was typed. The size is 0 while the key
// is incomplete, and the key is empty if it means nothing to the editor.
func nextKey(typed []byte) (key, pasted string, size int) {
	if rest, isPaste := bytes.CutPrefix(typed, []byte(pasteStart)); isPaste {
		text, _, complete := bytes.Cut(rest, []byte(pasteEnd))
		if !complete {
			return "", "", 0
		}
		return pasteKey, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), len(pasteStart) + len(text) + len(pasteEnd)
	}
	size = keySize(typed)
	key = string(typed[:size])
	if !strings.HasPrefix(key, keys.Escape) || key == keys.Escape+keys.Enter {
		return key, "", size
	}
	switch key = strings.Replace(key, "\x1bO", "\x1b[", 1); key {
	case "\x1b[1~", "\x1b[7~":
		key = keys.Home
	case "\x1b[4~", "\x1b[8~":
		key = keys.End
	}
	// The editor would insert an unknown sequence as text.
	if _, bound := readline.GlobalKeyMap.Lookup(keys.Code(key)); !bound {
		key = ""
	}
	return key, "", size
}

func keySize(typed []byte) int {
	start := 0
	if len(typed) > 0 && typed[0] == '\x1b' {
		start = 1
	}
	if !utf8.FullRune(typed[start:]) {
		return 0
	}
	r, size := utf8.DecodeRune(typed[start:])
	switch {
	case start == 1 && r == '\x1b':
		return 1
	case start == 0 || r != '[' && r != 'O':
		return start + size
	}
	if final := bytes.IndexFunc(typed[2:], func(r rune) bool { return r < ' ' || r > '?' }); final >= 0 {
		return 2 + final + 1
	}
	return 0
}
