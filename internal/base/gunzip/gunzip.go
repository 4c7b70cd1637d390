// Package gunzip unpacks data that may be gzipped, within a limit.
package gunzip

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// IfPacked returns data itself unless it is gzipped.
func IfPacked(data []byte, limit int) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) || len(data) < 4 {
		return data, nil
	}
	// The trailer gives the size, which spares a guest the copies of a growing buffer.
	claimed := min(int64(binary.LittleEndian.Uint32(data[len(data)-4:])), int64(limit), 1000*int64(len(data)))
	out := bytes.NewBuffer(make([]byte, 0, claimed+2*bytes.MinRead))
	packed, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = out.ReadFrom(io.LimitReader(packed, int64(limit)+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("its gzip data is damaged or cut short (%w)", err)
	case out.Len() > limit:
		return nil, fmt.Errorf("it unpacks to more than %d MiB", limit>>20)
	}
	return out.Bytes(), nil
}
