//go:build (integration || live) && unix

// Package testservers starts real servers on loopback for integration tests,
// and stops them when the test ends. scripts/install provides the programs.
package testservers

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/agenthost/agenthost/test/checkout"
)

const startTimeout = 2 * time.Minute

// find looks for a program in .tools/NAME/bin, in the folders that the
// patterns match, then on PATH.
func find(t testing.TB, name, program string, patterns ...string) string {
	t.Helper()
	tools := checkout.Path(".tools", name, "bin")
	for _, pattern := range append([]string{tools}, patterns...) {
		if found, _ := filepath.Glob(filepath.Join(pattern, program)); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is not installed; run scripts/install/%s.sh", program, name)
	}
	return path
}

// dataDir is not t.TempDir, whose path is private and too long for a socket.
func dataDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "agenthost-server-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

func freePorts(t testing.TB, count int) []string {
	t.Helper()
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close() // only at the end, so that they all differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// serve starts a server in dir, and waits until ready succeeds.
func serve(t testing.TB, server *exec.Cmd, dir string, stop syscall.Signal, ready func() error) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "server.log"))
	check(t, err)
	defer log.Close()
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	if server.SysProcAttr == nil {
		server.SysProcAttr = &syscall.SysProcAttr{}
	}
	stopWithParent(server.SysProcAttr, stop)
	check(t, server.Start())
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(stop)
		<-exited
	})

	timeout := time.After(startTimeout)
	for {
		if err = ready(); err == nil {
			return
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-timeout:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not come up: %v\n%s", server.Path, err, output)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
