package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/agenthost/agenthost/internal/plugin/script"
)

// ErrOtherLanguage is for a file that is not the interpreter that was asked for.
var ErrOtherLanguage = errors.New("it is not a WASI build of the interpreter")

// Interpreter finds the module that runs a language: the file at location, or the
// pinned release, from location if that is a URL. A warm start reads neither.
func (r Resolver) Interpreter(ctx context.Context, language *script.Language, location string) (Module, error) {
	if location != "" && !IsRemote(location) {
		module, err := r.localInterpreter(language, location)
		if err != nil {
			err = fmt.Errorf("%s cannot run %s: %w", location, language.Title, err)
		}
		return module, err
	}
	fetch := func() ([]byte, error) {
		module, err := r.remote(ctx, cmp.Or(location, language.URL), language.SHA256)
		if err == nil && module.Digest != language.SHA256 {
			err = fmt.Errorf("the download's SHA-256 is %s, not the pinned %s", module.Digest, language.SHA256)
		}
		if err != nil {
			return nil, fmt.Errorf("%s needs its interpreter: %w\nget %s some other way, then set %s to its path, or give the entry the line\n  runtime = \"./%s\"",
				language.Title, err, language.URL, language.Variable, language.File)
		}
		return module.Read()
	}
	if _, err := os.Stat(r.downloadFile(language.SHA256)); err == nil {
		return Module{Digest: language.SHA256, Read: fetch}, nil
	}
	wasm, err := fetch()
	return Module{Digest: language.SHA256, Read: func() ([]byte, error) { return wasm, nil }}, err
}

func (r Resolver) localInterpreter(language *script.Language, file string) (Module, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return Module{}, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return Module{}, ErrOtherLanguage
	case info.Size() > maxModuleBytes:
		return Module{}, errTooLarge
	}
	record := r.cacheFile("downloads", fmt.Sprint(language.Title, file, info.Size(), info.ModTime().UnixNano()), ".sha256")
	if digest, err := os.ReadFile(record); err == nil {
		return Module{Digest: string(digest), Read: func() ([]byte, error) { return os.ReadFile(file) }}, nil
	}
	wasm, err := os.ReadFile(file)
	if err == nil && (!bytes.HasPrefix(wasm, []byte(wasmMagic)) || !bytes.Contains(wasm, []byte(language.Mark))) {
		err = ErrOtherLanguage
	}
	module := inMemory(wasm)
	if err == nil {
		keep(record, []byte(module.Digest))
	}
	return module, err
}
