package source

import (
	"bytes"
	"slices"
	"testing"
)

func TestProgressIsTheSameForReadsOfAnySize(t *testing.T) {
	data := make([]byte, 13<<20)
	for _, size := range []int{4096, 3<<20 + 1, len(data)} {
		var mebibytes []int64
		body := &progress{Reader: bytes.NewReader(data), report: func(read int64) { mebibytes = append(mebibytes, read>>20) }}
		for buffer, err := make([]byte, size), error(nil); err == nil; {
			_, err = body.Read(buffer)
		}
		if !slices.Equal(mebibytes, []int64{4, 8, 12}) {
			t.Errorf("reads of %d bytes report %v", size, mebibytes)
		}
	}
}
