package manage_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/agenttest"
)

// A project runs the real binary, with a cache of its own.
type project struct {
	*testing.T
	dir, cache string
}

func newProject(t *testing.T, config string) *project {
	return &project{t, agenttest.Project(t, nil, config), t.TempDir()}
}

// run runs a command line, split at spaces, that must end with status and print
// each of wants. It returns stdout.
func (p *project) run(status int, line string, wants ...string) string {
	p.Helper()
	command := agenttest.Command(p, p.dir, strings.Fields(line)...)
	command.Env = append(command.Env, "AGENTHOST_CACHE_DIR="+p.cache)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	output := string(stdout) + stderr.String()
	if command.ProcessState.ExitCode() != status {
		p.Fatalf("%s: %v, want status %d\n%s", line, err, status, output)
	}
	p.contains(output, wants...)
	return string(stdout)
}

// refused runs a command that must fail, and leave agent.toml as it was.
func (p *project) refused(status int, line string, wants ...string) {
	p.Helper()
	before := p.config()
	if p.run(status, line, wants...); p.config() != before {
		p.Fatalf("%s changed agent.toml:\n%s", line, p.config())
	}
}

func (p *project) contains(text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func (p *project) write(name, content string) {
	agenttest.Write(p, filepath.Join(p.dir, name), content)
}

func (p *project) config() string {
	data, err := os.ReadFile(filepath.Join(p.dir, "agent.toml"))
	if err != nil {
		p.Fatal(err)
	}
	return string(data)
}

func digest(wasm string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(wasm))) }

// saying returns a plugin whose tool, say, answers with text. Its manifest also
// has the given fields.
func saying(text string, fields ...string) string {
	manifest := strings.Join(append(fields, `"abi":1,"tools":[{"name":"say"}]`), ",")
	return assemble("{"+manifest+"}", `{"decision":"continue","content":[{"type":"text","text":"`+text+`"}]}`)
}

// assemble writes a module with two fixed answers, which compiles in no time.
func assemble(manifest, reply string) string {
	sized := func(s string) string { return string(binary.AppendUvarint(nil, uint64(len(s)))) + s }
	section := func(id string, items ...string) string {
		return id + sized(string(rune(len(items)))+strings.Join(items, ""))
	}
	number := func(n int) string { return string([]byte{byte(n) | 0x80, byte(n >> 7)}) } // below 8192
	const i32Const, i64Const, i64Add, getBlock, setBlock = "\x41", "\x42", "\x7c", "\x20\x00", "\x21\x00"
	const alloc, storeByte, setOutput = "\x10\x00", "\x10\x01", "\x10\x02"
	answer := func(text string) string {
		code := "\x01\x01\x7e" + i64Const + number(len(text)) + alloc + setBlock
		for i, b := range []byte(text) {
			code += getBlock + i64Const + number(i) + i64Add + i32Const + number(int(b)) + storeByte
		}
		return sized(code + getBlock + i64Const + number(len(text)) + setOutput + i32Const + "\x00\x0b")
	}
	kernel := sized("extism:host/env")
	return "\x00asm\x01\x00\x00\x00" +
		section("\x01", "\x60\x01\x7e\x01\x7e", "\x60\x02\x7e\x7f\x00", "\x60\x02\x7e\x7e\x00", "\x60\x00\x01\x7f") +
		section("\x02", kernel+sized("alloc")+"\x00\x00", kernel+sized("store_u8")+"\x00\x01", kernel+sized("output_set")+"\x00\x02") +
		section("\x03", "\x03", "\x03") +
		section("\x05", "\x00\x01") +
		section("\x07", sized("memory")+"\x02\x00", sized("agenthost_describe")+"\x00\x03", sized("agenthost_call")+"\x00\x04") +
		section("\x0a", answer(manifest), answer(reply))
}
