//go:build wasip1

// The guest of the sandbox's tests. Its export "do" runs the action that the
// first word of its input names.
package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env length
func length(handle uint64) uint64

//go:wasmimport extism:host/env store_u64
func storeU64(offset, value uint64)

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env output_set
func outputSet(offset, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(handle uint64)

//go:wasmimport extism:host/env log_info
func logInfo(handle uint64)

//go:wasmimport extism:host/env var_set
func varSet(key, value uint64)

//go:wasmimport extism:host/env http_request
func httpRequest(request, body uint64) uint64

//go:wasmimport extism:host/user ask
func ask(request uint64) uint64

//go:wasmimport agenthost:host/v1 copy_to_guest
func copyToGuest(destination uint32, offset uint64, size uint32)

//go:wasmimport agenthost:host/v1 copy_to_kernel
func copyToKernel(offset uint64, source unsafe.Pointer, size uint32)

//go:wasmimport wasi_snapshot_preview1 fd_renumber
func fdRenumber(from, to int32) int32

func put(text string) uint64 {
	handle := alloc(uint64(len(text)))
	copyToKernel(handle, unsafe.Pointer(unsafe.StringData(text)), uint32(len(text)))
	return handle
}

var inbox []byte

func get(handle uint64) string {
	inbox = make([]byte, length(handle))
	copyToGuest(uint32(uintptr(unsafe.Pointer(unsafe.SliceData(inbox)))), handle, uint32(len(inbox)))
	return string(inbox)
}

//go:wasmexport do
func do() int32 {
	action, rest, _ := strings.Cut(get(inputOffset()), " ")
	output, err := act(action, rest)
	if err != nil {
		errorSet(put(err.Error()))
		return 1
	}
	outputSet(put(output), uint64(len(output)))
	return 0
}

var (
	calls int
	hoard [][]byte
)

func act(action, rest string) (string, error) {
	calls++
	n, _ := strconv.Atoi(rest)
	switch action {
	case "echo":
		return rest, nil
	case "count":
		return strconv.Itoa(calls), nil
	case "fail":
		return "", errors.New(rest)
	case "panic":
		panic(rest)
	case "exit":
		os.Exit(n)
	case "spin":
		for {
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "recurse":
		return strconv.Itoa(recurse(0)), nil
	case "hoard":
		for ; n != 0; n-- {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "flood":
		return strings.Repeat("x", n), nil
	case "print":
		fmt.Print(rest)
		fmt.Fprint(os.Stderr, rest)
	case "babble":
		for line := strings.Repeat("x", 1<<20); ; {
			fmt.Print(line)
		}
	case "log":
		for range n {
			logInfo(put(strings.Repeat("x", 100_000)))
		}
	case "now":
		return time.Now().Format(time.RFC3339), nil
	case "random":
		return rand.Text(), nil
	case "env":
		return strings.Join(os.Environ(), ","), nil
	case "ask":
		return get(ask(put(rest))), nil
	case "get":
		return get(httpRequest(put(`{"url":"`+rest+`"}`), 0)), nil
	case "alloc":
		for {
			alloc(uint64(n))
		}
	case "header":
		handle := put("block")
		storeU64(handle-12, 0xfffffff4_00000001)
		length(handle + 1000)
	case "wild":
		copyToGuest(1<<32-2, put("block"), 5)
	case "vars":
		for i := 0; ; i++ {
			varSet(put(strconv.Itoa(i)), put("value"))
		}
	case "renumber":
		return "", syscall.Errno(fdRenumber(0, 1<<31-1))
	case "work":
		return work(n)
	default:
		return onFiles(action, rest)
	}
	return "done", nil
}

func recurse(depth int) int { return recurse(depth+1) + 1 }

// work does what plugins do: JSON, maps and sorting.
func work(n int) (string, error) {
	var records []map[string]any
	for i := range n {
		records = append(records, map[string]any{"id": i, "name": "User_" + strconv.Itoa(i*7919%n), "tags": []string{"a", "b"}})
	}
	data, _ := json.Marshal(records)
	err := json.Unmarshal(data, &records)
	sort.Slice(records, func(i, j int) bool { return records[i]["name"].(string) < records[j]["name"].(string) })
	return strconv.Itoa(len(data)), err
}

func onFiles(action, rest string) (string, error) {
	path, other, _ := strings.Cut(rest, " ")
	switch action {
	case "read":
		data, err := os.ReadFile(path)
		return string(data), err
	case "list":
		entries, err := os.ReadDir(path)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, " "), err
	case "write":
		return "done", os.WriteFile(path, []byte(other), 0o666)
	case "truncate":
		_, err := os.OpenFile(path, os.O_RDONLY|os.O_TRUNC|os.O_CREATE, 0o666)
		return "done", err
	case "touch":
		return "done", os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))
	case "mkdir":
		return "done", os.MkdirAll(path, 0o777)
	case "remove":
		return "done", os.Remove(path)
	case "rename":
		return "done", syscall.Rename(path, other)
	case "symlink":
		return "done", os.Symlink(path, other)
	case "link":
		return "done", os.Link(path, other)
	case "hold":
		for {
			if _, err := syscall.Open(path, syscall.O_RDONLY, 0); err != nil {
				return "", err
			}
		}
	}
	return "", errors.New("unknown action " + action)
}

// plain is work without the kernel, for a runtime with no rewrite.
//
//go:wasmexport plain
func plain() { work(100) }

func main() {}
