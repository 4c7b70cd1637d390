// Package gobuild compiles a Go package to a plugin module.
package gobuild

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Module builds the main package in dir and writes it to output. The same
// source and toolchain give the same bytes, wherever the source lies.
func Module(ctx context.Context, dir, output string) error {
	_, err := run(ctx, dir, "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, ".")
	return err
}

// Inputs lists what the build of the main package in dir reads, as patterns for
// fs.Glob by folder. It leaves out what go.mod pins by version.
func Inputs(ctx context.Context, dir string) (map[string][]string, error) {
	if files, _ := fs.Glob(os.DirFS(dir), "*.go"); len(files) == 0 {
		return nil, fmt.Errorf("the folder %s has no .go files; for a plugin in another language, build it and name its .wasm file", dir)
	}
	list, err := run(ctx, dir, "list", "-e", "-buildvcs=false", "-deps", "-json=Dir,ImportPath,Name,DepOnly,EmbedPatterns,Module", ".")
	if err != nil {
		return nil, err
	}
	inputs := map[string][]string{}
	var missing []string // and the standard library; all are listed before the main package
	for decoder := json.NewDecoder(bytes.NewReader(list)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		if !p.DepOnly && p.Name != "main" && p.Name != "" {
			return nil, fmt.Errorf("%s holds package %s, and a plugin is a package main", dir, p.Name)
		}
		if p.Module == nil || p.Dir == "" {
			missing = append(missing, p.ImportPath)
		}
		p.addTo(inputs)
		if !p.DepOnly && p.Module != nil {
			p.Module.addUnwritten(inputs, missing)
		}
	}
	return inputs, nil
}

type listedPackage struct {
	Dir, Name     string
	ImportPath    string
	DepOnly       bool
	EmbedPatterns []string
	Module        *listedModule // nil in the standard library
}

type listedModule struct {
	Path         string
	Dir, Version string // Dir is empty if the module is vendored
	Replace      *listedModule
}

// addUnwritten adds the module's own packages that are imported, but not there yet.
func (m *listedModule) addUnwritten(inputs map[string][]string, importPaths []string) {
	for _, importPath := range importPaths {
		if below, own := strings.CutPrefix(importPath, m.Path+"/"); own {
			inputs[filepath.Join(m.Dir, below)] = []string{"*.go"}
		}
	}
}

func (p listedPackage) addTo(inputs map[string][]string) {
	if p.Module == nil || p.Dir == "" {
		return
	}
	if m := cmp.Or(p.Module.Replace, p.Module); m.Version != "" && m.Dir != "" {
		return
	}
	add := func(dir string, patterns ...string) {
		for _, pattern := range patterns {
			if pattern = strings.TrimPrefix(pattern, "all:"); dir != "" && !slices.Contains(inputs[dir], pattern) {
				inputs[dir] = append(inputs[dir], pattern)
			}
		}
	}
	add(p.Dir, append(p.EmbedPatterns, "*.go", "*.s")...)
	add(p.Module.Dir, "go.mod", "go.sum")
}

func run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	// An empty GOFLAGS would fall back to the user's, which may hold -race or -cover.
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath")
	var log bytes.Buffer
	cmd.Stderr = &log
	output, err := cmd.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("building a plugin from source needs the go command on PATH: install Go from https://go.dev/dl")
	}
	return nil, fmt.Errorf("go %s failed (%w):\n%s", args[0], err, bytes.TrimSpace(log.Bytes()))
}
