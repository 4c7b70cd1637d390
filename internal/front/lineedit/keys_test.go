package lineedit

import (
	"slices"
	"testing"
)

func TestKeysAreTheSameHoweverTheyArrive(t *testing.T) {
	const typed = "a犬\x1b[D\x1bOA\x1b[1~\x1b[15~\x1b\x1bb\x1b[200~one\r\n二\r\x1b[201~\x1b\r\r"
	want := []string{"a", "犬", "\x1b[D", "\x1b[A", "\x1b[H", "\x1bb", pasteKey + "one\n二\n", "\x1b\r", "\r"}
	for step := 1; step <= len(typed); step++ {
		var got []string
		var waiting []byte
		for piece := range slices.Chunk([]byte(typed), step) {
			waiting = append(waiting, piece...)
			for key, pasted, size := nextKey(waiting); size > 0; key, pasted, size = nextKey(waiting) {
				if waiting = waiting[size:]; key != "" {
					got = append(got, key+pasted)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in pieces of %d bytes: got %q, want %q", step, got, want)
		}
	}
}
