package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// A component's cache entry has the code of all its parts, and in skeletonFile a checksum,
// and then a partHeader, the skeleton and the memory image of each.
type partHeader struct{ SkeletonSize, ImageSize, ImageOffset uint32 }

func storeParts(ctx context.Context, dir string, parts []rewrite.Output) error {
	var stored []byte
	for _, part := range parts {
		if _, err := compileAsSkeleton(ctx, dir, part, componentConfig()); err != nil {
			return err
		}
		header := partHeader{uint32(len(part.Skeleton)), uint32(len(part.Image.Bytes)), part.Image.Offset}
		stored, _ = binary.Append(stored, binary.LittleEndian, header) // its size is fixed
		stored = append(append(stored, part.Skeleton...), part.Image.Bytes...)
	}
	sum, err := wholeChecksum(dir, stored)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, skeletonFile), slices.Concat(sum, stored), 0o600)
}

func wholeChecksum(dir string, stored []byte) ([]byte, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(stored)
	for _, name := range codeFiles(dir) {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		if _, err = io.Copy(sum, file); errors.Join(err, file.Close()) != nil {
			return nil, errDamaged
		}
	}
	return sum.Sum(nil), nil
}

// openComponent returns nil if the component is not cached. It deletes a damaged entry.
func (c diskCache) openComponent(ctx context.Context, key string, linked *component.Program) *program {
	if !c.has(key) {
		return nil
	}
	dir := c.entry(key)
	p, err := openParts(ctx, dir, linked)
	if noteUse(dir, err); err != nil {
		return nil
	}
	return p
}

func openParts(ctx context.Context, dir string, linked *component.Program) (*program, error) {
	file, err := os.ReadFile(filepath.Join(dir, skeletonFile))
	if err != nil || len(file) < crc32.Size {
		return nil, cmp.Or(err, errDamaged)
	}
	stored := file[crc32.Size:]
	if sum, err := wholeChecksum(dir, stored); err != nil || !bytes.HasPrefix(file, sum) {
		return nil, cmp.Or(err, errDamaged)
	}
	parts := make([]rewrite.Output, len(linked.Parts))
	for i := range parts {
		var header partHeader
		n, err := binary.Decode(stored, binary.LittleEndian, &header)
		if err != nil || int64(header.SkeletonSize)+int64(header.ImageSize) > int64(len(stored)-n) {
			return nil, errDamaged
		}
		parts[i].Wasm, stored = stored[n:][:header.SkeletonSize], stored[n:][header.SkeletonSize:]
		parts[i].Image, stored = rewrite.Image{Offset: header.ImageOffset, Bytes: stored[:header.ImageSize]}, stored[header.ImageSize:]
	}
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, err
	}
	// As in openEntry, wazero must not compile a skeleton.
	ctx, cancel := context.WithCancel(withWorkers(ctx))
	cancel()
	return compileParts(ctx, linked, parts, cache)
}
