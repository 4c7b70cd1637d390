package server

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// newCaller is a model that takes a prompt of "COUNT TOOL INPUT" for so many calls.
func newCaller(t testing.TB) *modeltest.Server {
	return modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Forget: true, Script: func(request *modeltest.Request) modeltest.Reply {
		var count int
		var call modeltest.Call
		last := request.Messages[len(request.Messages)-1].Content[0]
		if _, err := fmt.Sscanf(last.Text, "%d %s %s", &count, &call.Name, &call.Input); err != nil || last.Type == pluginapi.ToolResultBlock {
			return modeltest.Reply{Text: "done"}
		}
		return modeltest.Reply{Calls: slices.Repeat([]modeltest.Call{call}, count)}
	}})
}

// toucher is the entry of an Extism plugin whose tool "touch" fills so many MiB more at each call.
func toucher(t testing.TB, mib int32) string {
	constant := func(n int32) []byte { return append([]byte{wasm.OpcodeI32Const}, leb128.EncodeInt32(n)...) }
	body := slices.Concat(constant(mib*16), []byte{wasm.OpcodeMemoryGrow, 0}, constant(16), []byte{wasm.OpcodeI32Shl},
		constant(1), constant(mib<<20), []byte{wasm.OpcodeMiscPrefix, wasm.OpcodeMiscMemoryFill, 0, wasm.OpcodeEnd})
	path := filepath.Join(t.TempDir(), "toucher.wasm")
	agenttest.Write(t, path, string(binary.EncodeModule(&wasm.Module{
		TypeSection:     []*wasm.FunctionType{{}, {Results: []byte{wasm.ValueTypeI64}}},
		ImportSection:   []*wasm.Import{{Module: "extism:host/env", Name: "input_length", DescFunc: 1}},
		FunctionSection: []wasm.Index{0},
		MemorySection:   &wasm.Memory{Min: 1},
		ExportSection:   []*wasm.Export{{Name: "touch", Type: wasm.ExternTypeFunc, Index: 1}},
		CodeSection:     []*wasm.Code{{Body: body}},
	})))
	return fmt.Sprintf("[[plugin]]\nsource = %q\n[[plugin.tool]]\nname = 'touch'\ndescription = 'Fills memory.'\n", path)
}

func attachmentBody(name string, data []byte) string {
	body, _ := json.Marshal(map[string]any{"prompt": "Read this.", "attachments": []any{map[string]any{"name": name, "data": data}}})
	return string(body)
}

var ownBudgets atomic.Int64

// ownBudget is about the least, and of a size that no other test shares.
func ownBudget() (size int64, _ *budget.Budget) {
	size = budget.Least + ownBudgets.Add(1)
	return size, budget.Shared(size)
}

func (s *site) awaitReady() {
	s.t.Helper()
	eventually(s.t, "the server to be ready", func() bool {
		_, response := s.send(s.t.Context(), "GET", "/readyz", "")
		return response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func awaitIdle(t *testing.T, memory *budget.Budget) {
	t.Helper()
	eventually(t, "all memory to be given back", func() bool {
		busy, _, waiting := memory.Usage()
		return busy == 0 && waiting == 0
	})
}

func TestIdleInstancesGoWhenMemoryIsNeededOrTheirSessionIsDeleted(t *testing.T) {
	size, memory := ownBudget()
	s := embedded(t, agenttest.Project(t, newCaller(t), toucher(t, 40)), Options{MaxMemory: size})
	idleMiB := func() int64 {
		_, idle, _ := memory.Usage()
		return idle >> 20
	}
	for _, session := range []string{"a", "b", "c"} {
		s.turn(session, "1 touch {}").has(`"outcome":"ok"`)
	}
	if got := idleMiB(); got < 80 || got > 82 {
		t.Errorf("%d MiB are idle, want two instances", got)
	}
	s.begin("a", "1 touch {}").until("warning").has("dropped to free memory")
	s.awaitTurns(0)
	for _, session := range []string{"a", "c"} {
		s.call(204, "DELETE", "/v1/sessions/"+session, "")
	}
	if awaitIdle(t, memory); idleMiB() != 0 {
		t.Errorf("%d MiB are kept for deleted sessions", idleMiB())
	}
}

func TestTurnsThatWantMoreThanTheBudgetAreAllAnswered(t *testing.T) {
	size, memory := ownBudget()
	s := embedded(t, agenttest.Project(t, newCaller(t), toucher(t, 30)), Options{MaxMemory: size})
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() { s.turn(fmt.Sprint("s", i), "1 touch {}").has(`"text":"done"`, `"outcome":"ok"`) })
	}
	clients.Wait()
	s = embedded(t, agenttest.Project(t, newCaller(t), toucher(t, 200)), Options{MaxMemory: size})
	s.turn("greedy", "1 touch {}").has(`"text":"done"`, "more memory than is free (--max-memory is 128MiB)")
	awaitIdle(t, memory)
}

func TestALargeBodyWaitsForMemoryAndIsThenRefused(t *testing.T) {
	size, memory := ownBudget()
	s := embedded(t, agenttest.Project(t, newPuppet(t).Server, ""), Options{MaxMemory: size, MaxBody: 64 << 20, bodyWait: 20 * time.Millisecond})
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := zipper.Write(bytes.Repeat([]byte("word "), 1<<16))
	check(t, errors.Join(err, zipper.Close()))
	large := []string{attachmentBody("a.txt", bytes.Repeat([]byte("word "), 1<<16)), attachmentBody("a.txt.gz", packed.Bytes())}

	others := memory.Claim(budget.Input)
	check(t, others.Grow(t.Context(), size/4))
	leader := memory.Claim(budget.Input)
	check(t, leader.Grow(t.Context(), size/16))
	for _, body := range large {
		if refused := s.call(503, "POST", "/v1/sessions/s/turns", body).has("--max-memory"); refused.header.Get("Retry-After") == "" {
			t.Error("there is no Retry-After")
		}
	}
	s.turn("s", "a small one passes").has("message 1")
	others.Close()
	leader.Close()
	for _, body := range large {
		s.call(200, "POST", "/v1/sessions/s/turns", body)
	}
	s.call(413, "POST", "/v1/sessions/s/turns", promptBody(strings.Repeat("x", 26<<20))).has("a fifth of --max-memory")
	awaitIdle(t, memory)
}

func TestMaxTurnsBoundsTheBodiesThatAreRead(t *testing.T) {
	size, memory := ownBudget()
	s := embedded(t, agenttest.Project(t, newPuppet(t).Server, ""), Options{MaxMemory: size, MaxTurns: 1})
	leader := memory.Claim(budget.Input)
	check(t, leader.Grow(t.Context(), size/2))
	body := promptBody(strings.Repeat("word ", 1<<16))
	var first sync.WaitGroup
	first.Go(func() { s.call(200, "POST", "/v1/sessions/a/turns", body) })
	eventually(t, "a body to wait", func() bool {
		_, _, waiting := memory.Usage()
		return waiting == 1
	})
	s.call(429, "POST", "/v1/sessions/b/turns", body).has("--max-turns")
	leader.Close()
	first.Wait()
}

// fillable is a store that can be made to fail as a full disk does.
type fillable struct {
	store.Store
	full atomic.Bool
}

func (f *fillable) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if f.full.Load() && len(data) > 0 {
		return "", errors.New("no space left on device")
	}
	return f.Store.Put(ctx, key, data, options)
}

func TestReadinessKnowsOfCompilesAndStorage(t *testing.T) {
	size, memory := ownBudget()
	leader := memory.Claim(budget.Work) // keeps the compile waiting
	check(t, leader.Grow(t.Context(), size/2))
	check(t, memory.Claim(budget.Input).Grow(t.Context(), size/2))
	disk, dir := &fillable{Store: stores.NewMemory()}, agenttest.Project(t, newCaller(t), toucher(t, 1))
	agent, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), CacheDir: t.TempDir(), MaxMemory: size, SessionStore: disk})
	check(t, err)
	defer agent.Close()
	server, err := Listen(Options{Addr: "127.0.0.1:0", Token: "secret", MaxMemory: size, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { check(t, server.Serve(ctx, agent)) })
	defer serving.Wait()
	defer stop()
	s := &site{t: t, url: server.URL()}

	s.call(503, "GET", "/readyz", "").has("being compiled")
	leader.Close()
	s.awaitReady()
	s.call(200, "GET", "/readyz", "").has(fmt.Sprint(`"limit":`, size))

	disk.full.Store(true)
	eventually(t, "the full disk to show", func() bool {
		_, response := s.send(t.Context(), "GET", "/readyz", "")
		return response.Body.Close() == nil && response.StatusCode == http.StatusServiceUnavailable
	})
	s.call(200, "GET", "/healthz", "")
	s.call(503, "GET", "/readyz", "").lacks("no space")
	s.with("Authorization", "Bearer secret").call(503, "GET", "/readyz", "").has("storage for sessions", "no space")
	disk.full.Store(false)
	s.awaitReady()
}
