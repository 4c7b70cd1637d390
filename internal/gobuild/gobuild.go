// Package gobuild compiles a Go package to a plugin module.
package gobuild

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// Module builds the main package in dir and writes it to output. The same
// source and toolchain give the same bytes, wherever the source lies.
func Module(ctx context.Context, dir, output string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, ".")
	cmd.Dir = dir
	// An empty GOFLAGS would fall back to the user's, which may hold -race or -cover.
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath")
	log, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("building a plugin from source needs the go command on PATH: install Go from https://go.dev/dl")
	}
	return fmt.Errorf("go build failed (%w):\n%s", err, bytes.TrimSpace(log))
}
