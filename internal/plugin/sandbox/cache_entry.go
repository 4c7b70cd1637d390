package sandbox

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// A module's cache entry has in skeletonFile an entryHeader, the skeleton, and where each
// function of the detached code begins. The two large files are mapped, so
// that only the pages in use cost anything, and all instances share them.
const (
	imageFile    = "image"
	detachedFile = "code" // empty if the code is in wazero's file
)

type entryHeader struct{ Checksum, LargeChecksum, SkeletonSize, ImageOffset uint32 }

func fillEntry(ctx context.Context, dir string, module rewrite.Output) error {
	compiled, err := compileAsSkeleton(ctx, dir, module, wazero.NewRuntimeConfig())
	if err != nil {
		return err
	}
	offsets, err := detachCode(compiled, filepath.Join(dir, detachedFile))
	if err != nil {
		return err
	}
	p, err := linkCached(ctx, dir, module.Skeleton) // adds the SDK's own module
	if err != nil {
		return err
	}
	p.close()

	const pageSize = 64 << 10 // Wasm's, and a multiple of any system's
	padding := module.Image.Offset % pageSize
	if err := os.WriteFile(filepath.Join(dir, imageFile), append(make([]byte, padding), module.Image.Bytes...), 0o600); err != nil {
		return err
	}
	large, err := openLarge(dir)
	if err != nil {
		return err
	}
	defer large.code.Close()
	defer large.image.Close()
	header := entryHeader{SkeletonSize: uint32(len(module.Skeleton)), ImageOffset: module.Image.Offset - padding}
	if header.LargeChecksum, err = large.checksum(); err != nil {
		return err
	}
	if header.Checksum, err = checksum(dir, header, module.Skeleton, offsets); err != nil {
		return err
	}
	stored, _ := binary.Append(nil, binary.LittleEndian, header) // its size is fixed
	return os.WriteFile(filepath.Join(dir, skeletonFile), slices.Concat(stored, module.Skeleton, offsets), 0o600)
}

func openEntry(ctx context.Context, dir string) (*program, error) {
	stored, err := os.ReadFile(filepath.Join(dir, skeletonFile))
	if err != nil {
		return nil, err
	}
	var header entryHeader
	n, err := binary.Decode(stored, binary.LittleEndian, &header)
	if err != nil || int64(header.SkeletonSize) > int64(len(stored)-n) {
		return nil, errDamaged
	}
	skeleton, offsets := stored[n:][:header.SkeletonSize], stored[n:][header.SkeletonSize:]
	if sum, err := checksum(dir, header, skeleton, offsets); err != nil || sum != header.Checksum {
		return nil, cmp.Or(err, errDamaged)
	}
	large, err := openLarge(dir)
	if err != nil {
		return nil, err
	}
	defer large.code.Close()
	whole := make(chan bool)
	go func() { // while wazero links, which runs none of it
		large.image = privateCopy(large.image)
		sum, err := large.checksum()
		whole <- err == nil && sum == header.LargeChecksum
	}()
	// On a miss, as after a change of processor, wazero must fail rather than
	// compile the skeleton. Under a cancelled context it can only load.
	ctx, cancel := context.WithCancel(withWorkers(ctx))
	cancel()
	p, err := linkCached(ctx, dir, skeleton)
	if !<-whole {
		err = errDamaged
	}
	if err == nil && len(offsets) > 0 {
		err = attachCode(p.plugin, large.code, offsets)
	}
	if err == nil {
		p.image, err = openImage(large.image, header.ImageOffset)
	}
	if err != nil {
		if large.image.Close(); p != nil {
			p.close()
		}
		return nil, err
	}
	return p, nil
}

func linkCached(ctx context.Context, dir string, skeleton []byte) (*program, error) {
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, err
	}
	return link(ctx, skeleton, rewrite.Image{}, wazero.NewRuntimeConfig(), cache)
}

// largeFiles stay open from their check to their mapping, as the entry may be replaced.
type largeFiles struct{ image, code *os.File }

func openLarge(dir string) (large largeFiles, err error) {
	if large.image, err = os.Open(filepath.Join(dir, imageFile)); err != nil {
		return large, err
	}
	if large.code, err = os.Open(filepath.Join(dir, detachedFile)); err != nil {
		large.image.Close()
	}
	return large, err
}

func (l largeFiles) checksum() (uint32, error) {
	sum, buffer := crc32.NewIEEE(), make([]byte, 64<<10)
	for _, file := range []*os.File{l.image, l.code} {
		size, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, math.MaxInt64), buffer)
		if err != nil {
			return 0, err
		}
		fmt.Fprint(sum, size)
	}
	return sum.Sum32(), nil
}

// checksum covers skeletonFile, and both ends of each of wazero's files:
// it checks the code between them, but trusts the tables around it.
func checksum(dir string, header entryHeader, skeleton, offsets []byte) (uint32, error) {
	sum := crc32.NewIEEE()
	sum.Write(skeleton)
	sum.Write(offsets)
	fmt.Fprint(sum, header.ImageOffset)
	module, err := rewrite.Parse(skeleton)
	if err != nil {
		return 0, err
	}
	const slack = 4096
	buffer := make([]byte, slack)
	for _, name := range codeFiles(dir) {
		file, err := os.Open(name)
		if err != nil {
			return 0, err
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err == nil {
			head := io.NewSectionReader(file, 0, int64(slack+offsetSize*module.Functions()))
			_, err = io.CopyBuffer(sum, head, buffer)
		}
		if err == nil {
			_, err = io.CopyBuffer(sum, io.NewSectionReader(file, max(0, size-slack), slack), buffer)
		}
		if err := errors.Join(err, binary.Write(sum, binary.LittleEndian, size), file.Close()); err != nil {
			return 0, err
		}
	}
	return sum.Sum32(), nil
}
