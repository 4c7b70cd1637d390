package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/word"
)

const (
	headSize = 4 << 10
	// A line longer than maxChunk comes in several chunks.
	maxChunk = 16 << 20
)

// chunkSize is a variable so that tests can put a seam anywhere.
var chunkSize = 256 << 10

// format is how a file holds its text.
type format struct {
	textenc.Encoding
	// known is false while all that has been decoded is ASCII.
	known   bool
	mark    []byte // the byte order mark
	gzipped bool
}

// text reads a file in chunks of whole lines. Chunks are not decoded until that
// is asked for, because passing over lines is much cheaper without.
type text struct {
	format
	job    *job
	file   *os.File
	source io.Reader
	size   int64

	// line is the number of the line on which the next chunk starts.
	line    int
	pending []byte // read, and not yet taken
	err     error  // what ended the source
}

func (j *job) openText(name string) (*text, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	t := &text{job: j, file: file, line: 1}
	if err := t.sniff(); err != nil {
		file.Close()
		return nil, err
	}
	return t, nil
}

func (t *text) sniff() error {
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	if t.size = info.Size(); info.IsDir() {
		return errors.New("it is a folder")
	}
	source := bufio.NewReaderSize(t.file, headSize)
	if magic, _ := source.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(bufio.NewReaderSize(source, 64<<10))
		if err != nil {
			return damaged(err)
		}
		t.gzipped, source = true, bufio.NewReaderSize(unzipped, headSize)
	}
	head, err := source.Peek(headSize)
	t.source = source
	if err != nil && !errors.Is(err, io.EOF) { // Peek reports an error only once
		t.source = io.MultiReader(io.LimitReader(source, int64(len(head))), failing{err})
	}
	var mark int
	t.Encoding, mark, t.known = textenc.Marked(head)
	if t.job.forced != "" && mark == 0 {
		if t.Encoding, err = textenc.Named(t.job.forced); err != nil {
			return err
		}
		t.known = true
	}
	if bytes.IndexByte(head, 0) >= 0 && (!t.Wide() || bytes.IndexByte(t.Decode(head), 0) >= 0) {
		return textenc.ErrBinary
	}
	t.mark = bytes.Clone(head[:mark])
	_, err = source.Discard(mark)
	if t.Wide() { // its line ends cannot be found without decoding
		t.source = t.Codec.NewDecoder().Reader(t.source)
	}
	return err
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func damaged(err error) error { return fmt.Errorf("its gzip data is damaged or cut short (%w)", err) }

func (t *text) close() { t.file.Close() }

// next returns the next chunk, which holds until the call after. The caller
// keeps line up to date. At the end the error is io.EOF.
func (t *text) next() ([]byte, error) {
	j := t.job
	for want := max(chunkSize, 2*len(t.pending)); ; want *= 2 {
		if t.err == nil {
			if cap(j.buffer) < want {
				j.buffer = make([]byte, want)
			}
			t.fill(j.buffer[:want])
		}
		end := bytes.LastIndexByte(t.pending, '\n') + 1
		switch {
		case t.err != nil && len(t.pending) == 0:
			return nil, t.err
		case t.err != nil:
			end = len(t.pending)
		case end == 0 && len(t.pending) >= maxChunk:
			end = textenc.Boundary(t.pending)
		}
		if end > 0 {
			chunk := t.pending[:end]
			t.pending = t.pending[end:]
			return chunk, nil
		}
	}
}

func (t *text) fill(buffer []byte) {
	filled := copy(buffer, t.pending)
	for filled < len(buffer) && t.err == nil {
		var n int
		n, t.err = t.source.Read(buffer[filled:])
		filled += n
	}
	if t.pending = buffer[:filled]; t.gzipped && t.err != nil && !errors.Is(t.err, io.EOF) {
		t.err = damaged(t.err)
	}
}

// learn settles the encoding at the first chunk that is not all ASCII.
func (t *text) learn(chunk []byte) {
	if t.known || textenc.ASCIIPrefix(chunk) == len(chunk) {
		return
	}
	if t.known = true; t.job.legacy == "" {
		t.Encoding = textenc.Guess(chunk)
	} else if !textenc.IsUTF8(chunk) {
		t.Encoding, _ = textenc.Named(t.job.legacy) // checked with the config
	}
}

func (t *text) decode(chunk []byte) []byte {
	if t.learn(chunk); t.Wide() {
		return chunk
	}
	return t.Decode(chunk)
}

// skipTo returns the first chunk that holds a line, from the start of that line.
func (t *text) skipTo(line int) ([]byte, error) {
	for {
		chunk, err := t.next()
		if err != nil {
			return nil, err
		}
		if t.line >= line {
			return chunk, nil
		}
		if ends := countLineEnds(chunk); t.line+ends < line {
			t.line += ends
			if errors.Is(t.err, io.EOF) && chunk[len(chunk)-1] != '\n' {
				t.line++
			}
			if t.job.late() && t.err == nil {
				return nil, fmt.Errorf("reached only line %d: %w", t.line, errLate)
			}
			continue
		}
		t.learn(chunk) // from more than the few lines that may be left
		for ; t.line < line; t.line++ {
			chunk = chunk[bytes.IndexByte(chunk, '\n')+1:]
		}
		if len(chunk) > 0 {
			return chunk, nil
		}
	}
}

// countLineEnds takes eight bytes at a time: in Wasm, bytes.Count takes one.
func countLineEnds(chunk []byte) int {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	count := 0
	for ; len(chunk) >= 8; chunk = chunk[8:] {
		w := word.Of(chunk, 0) ^ ones*'\n'
		count += bits.OnesCount64(^(w&low7 + low7 | w | low7))
	}
	return count + bytes.Count(chunk, []byte("\n"))
}

func trimLineEnd(line []byte) []byte {
	if line, ended := bytes.CutSuffix(line, []byte("\n")); ended {
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	return line
}
