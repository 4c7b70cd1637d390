package sandbox

import (
	"io"
	"math"
	"os"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// image is what a guest's memory starts with.
type image struct {
	rewrite.Image
	file *os.File // if Bytes is a view of it; Offset is then that of a page
}

// openImage takes over the file, unless it fails.
func openImage(file *os.File, offset uint32) (image, error) {
	if view := viewOf(file); view != nil {
		return image{rewrite.Image{Offset: offset, Bytes: view}, file}, nil
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return image{}, err
	}
	return image{Image: rewrite.Image{Offset: offset, Bytes: data}}, file.Close()
}

func (i image) load(m *linearMemory) {
	part := m.Reallocate(m.initial)[i.Offset:][:len(i.Bytes)]
	if i.file == nil || m.reserved == nil || !overlay(part, i.file) {
		copy(part, i.Bytes)
	}
}

func (i image) close() {
	if i.file != nil {
		release(i.Bytes)
		i.file.Close()
	}
}
