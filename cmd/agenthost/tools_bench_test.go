//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agenthost/agenthost/test/agenttest"
)

func writeShiftJISLog(to io.Writer, lines int) (err error) {
	line := "2030-01-01T00:00:00 東京都の支店で注文を受け付けました。在庫と配送の表示には問題がありません。以上。\n"
	thousand := shiftJIS(strings.Repeat(line, 999) + "大阪で障害\n")
	for ; lines > 0 && err == nil; lines -= 1000 {
		_, err = io.WriteString(to, thousand)
	}
	return err
}

// BenchmarkFilesOnALargeLog measures the whole process of one call on a 200 MB
// log. Only the time limits are raised, so that a busy machine gives figures too.
func BenchmarkFilesOnALargeLog(b *testing.B) {
	const lines = 2_000_000
	dir := agenttest.Project(b, nil, "[[plugin]]\nsource = 'builtin:files'\ntimeout = '5m'\nconfig.max_seconds = 280\nallow.read = { '/logs' = '.' }")
	for name, write := range map[string]func(io.Writer, int) error{"app.log": writeLog, "app.log.gz": writeGzippedLog, "sjis.log": writeShiftJISLog} {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		if err := errors.Join(write(file, lines), file.Close()); err != nil {
			b.Fatal(err)
		}
	}
	call := func(b *testing.B, step toolStep) *os.ProcessState {
		command := agenttest.Command(b, dir, "plugin", "call", step.tool, step.input)
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), step.want) {
			b.Fatalf("%v: %.1000s", err, output)
		}
		return command.ProcessState
	}
	call(b, toolStep{"list_files", `{}`, "/logs"}) // compiles the module

	for _, c := range []struct {
		name string
		toolStep
	}{
		{"head", toolStep{"read_file", `{"path":"app.log"}`, "of 202 MB"}},
		{"tail", toolStep{"read_file", `{"path":"app.log","start_line":-1}`, "request=2000000"}},
		{"word", toolStep{"search_files", `{"path":"app.log","pattern":"ERROR","count":true}`, "[20 matching lines]"}},
		{"regex", toolStep{"search_files", `{"path":"app.log","pattern":"took 99\\d ms from node-[0-9]+","count":true}`, "[20000 matching lines]"}},
		{"shift_jis", toolStep{"search_files", `{"path":"sjis.log","pattern":"注文0{7}|障害","count":true}`, "[2000 matching lines; read as Shift_JIS]"}},
		{"gzip_word", toolStep{"search_files", `{"path":"app.log.gz","pattern":"ERROR","count":true}`, "[20 matching lines]"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var cpu time.Duration
			var peak int64
			for b.Loop() {
				state := call(b, c.toolStep)
				cpu, peak = cpu+state.UserTime()+state.SystemTime(), max(peak, state.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(peak)/1000, "peak-MB")
		})
	}
}
