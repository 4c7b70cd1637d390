package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/folder"
	"github.com/agenthost/agenthost/pluginapi"
)

// changes parses lines of the form "op key value expected".
func changes(lines ...string) (parsed []pluginapi.StateChange) {
	for _, line := range lines {
		f := append(strings.Split(line, " "), "", "")
		parsed = append(parsed, pluginapi.StateChange{Op: pluginapi.StateOp(f[0]), Key: f[1], Value: []byte(f[2]), Expected: []byte(f[3])})
	}
	return parsed
}

func load(t *testing.T, from store.Store, app, user string) *State {
	t.Helper()
	s := New(from, app, user, nil)
	if err := s.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func apply(t *testing.T, s *State, lines ...string) {
	t.Helper()
	if _, err := s.Apply(t.Context(), "test", changes(lines...)); err != nil {
		t.Error(err)
	}
}

func expect(t *testing.T, got values, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("the state is %s, want %s", text, want)
	}
}

func TestScopes(t *testing.T) {
	shared := stores.NewMemory()
	s := load(t, shared, "shop", "ada")
	apply(t, s, "set own 1", "set temp:t 2", "set user:u 3", "set app:a 4")
	expect(t, s.All(), `{"app:a":4,"own":1,"temp:t":2,"user:u":3}`)
	expect(t, s.Stored(), `{"app:a":4,"own":1,"user:u":3}`)
	expect(t, s.Session(), `{"own":1}`)
	expect(t, load(t, shared, "shop", "ada").All(), `{"app:a":4,"user:u":3}`)
	expect(t, load(t, shared, "blog", "ada").All(), `{}`)
	for _, other := range []string{"bob", "Ada", "../user_ada", "ada.json"} {
		expect(t, load(t, shared, "shop", other).All(), `{"app:a":4}`)
	}
}

func TestOperations(t *testing.T) {
	for want, lines := range map[string][]string{
		`0.3`:              {"add K 0.1", "add K 0.2"},
		`9007199254740993`: {"set K 9007199254740992", "add K 1"},
		`-900`:             {"set K 1e2", "add K -1E3"},
		`[1,"a",[]]`:       {"append K 1", `append K "a"`, "append K []"},
		`[2]`:              {"set K []", "append K 2"},
		``:                 {"set K 1", "delete K", "delete K"},
		`"first"`:          {`cas K "first"`},
		`true`:             {`set K {"a":1.0,"b":[2]}`, `cas K true {"b":[2e0],"a":1}`},
	} {
		for _, key := range prefixes {
			key += "k"
			s := load(t, stores.NewMemory(), "a", "u")
			for _, line := range lines {
				apply(t, s, strings.Replace(line, "K", key, 1))
			}
			if got, found := s.Get(key); string(got) != want || found != (want != "") {
				t.Errorf("%q leave %s = %s, want %s", lines, key, got, want)
			}
		}
	}
}

func TestARefusedBatchChangesNothing(t *testing.T) {
	large := `"` + strings.Repeat("x", maxValueBytes-2) + `"`
	for want, lines := range map[string][]string{
		"no longer holds":  {"cas app:a 2 7"},
		"not a number":     {`add user:u "1"`},
		"at most 1000":     {"add own 1e999999999"},
		"not a list":       {"append app:a 1"},
		"unknown op":       {"multiply own 2"},
		"has no name":      {"set user: 1"},
		"needs a value":    {"set own"},
		"not valid JSON":   {"set own dog"},
		"control":          {"set a\nb 1"},
		"longer than":      {"set " + strings.Repeat("k", 257) + " 1"},
		"levels deep":      {"set own " + strings.Repeat("[", 300) + strings.Repeat("]", 300)},
		"the value has":    {"append list " + large},
		"state would have": {"set a " + large, "set b " + large, "set c " + large, "set d " + large},
	} {
		shared := stores.NewMemory()
		s := load(t, shared, "a", "u")
		apply(t, s, "set own 1", "set user:u 1", "set app:a 1")
		applied, err := s.Apply(t.Context(), "test", changes(append([]string{"add own 1", "add user:u 1", "add app:a 1", "set temp:t 1"}, lines...)...))
		if err == nil || !strings.Contains(err.Error(), want) || applied != nil {
			t.Errorf("want %q, got %v and %d changes", want, err, len(applied))
		}
		expect(t, s.All(), `{"app:a":1,"own":1,"user:u":1}`)
		expect(t, load(t, shared, "a", "u").All(), `{"app:a":1,"user:u":1}`)
	}
}

func increment(s *State, key string) string {
	old, _ := s.Get(key)
	n, _ := strconv.Atoi(string(old))
	return fmt.Sprintf("cas %s %d %s", key, n+1, old)
}

func TestConcurrentSessionsLoseNoUpdate(t *testing.T) {
	const sessions, rounds = 4, 5
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range sessions {
		s := load(t, folder.New(dir), "a", "u")
		group.Go(func() {
			for range rounds {
				apply(t, s, "add user:n 1", "append app:log 0", fmt.Sprintf("add app:by%d 1", i))
				err := ErrConflict
				for errors.Is(err, ErrConflict) {
					_, err = s.Apply(t.Context(), "test", changes(increment(s, "user:cas"), increment(s, "app:cas")))
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	expect(t, load(t, folder.New(dir), "a", "u").All(), `{"app:by0":5,"app:by1":5,"app:by2":5,"app:by3":5,"app:cas":20,"app:log":[`+
		strings.Repeat("0,", 19)+`0],"user:cas":20,"user:n":20}`)
}

// intercepted calls a function before each write, which may refuse it.
type intercepted struct {
	store.Store
	before func(key string) error
}

func (s intercepted) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if err := s.before(key); err != nil {
		return "", err
	}
	return s.Store.Put(ctx, key, data, options)
}

func TestAFailedAppWriteUndoesTheUserWrite(t *testing.T) {
	shared, full := stores.NewMemory(), errors.New("disk full")
	other := load(t, shared, "a", "u")
	apply(t, other, "set user:n 1", `set user:name "old"`)
	s := load(t, intercepted{shared, func(key string) error {
		if !strings.HasSuffix(key, "/app.json") {
			return nil
		}
		apply(t, other, "add user:n 100", "add user:new 5")
		return full
	}}, "a", "u")
	applied, err := s.Apply(t.Context(), "test", changes("add user:n 10", "add user:new 1", `set user:name "new"`, "set user:more 1", "set app:a 1"))
	if !errors.Is(err, full) || applied != nil {
		t.Fatalf("got %v, %v", applied, err)
	}
	expect(t, load(t, shared, "a", "u").All(), `{"user:n":101,"user:name":"old","user:new":5}`)
}

func TestWhatCannotBeUndoneIsReported(t *testing.T) {
	writes := 0
	s := load(t, intercepted{stores.NewMemory(), func(string) error {
		if writes++; writes > 1 {
			return errors.New("disk full")
		}
		return nil
	}}, "a", "u")
	applied, err := s.Apply(t.Context(), "test", changes("set user:u 1", "set app:a 1", "set own 1"))
	if err == nil || len(applied) != 1 || applied[0].Key != "user:u" {
		t.Fatalf("got %v, %v", applied, err)
	}
	expect(t, s.All(), `{"user:u":1}`)
}

func TestDefaultsYieldToAnotherSession(t *testing.T) {
	shared := stores.NewMemory()
	s := load(t, shared, "a", "u")
	apply(t, load(t, shared, "a", "u"), `set user:lang "ja"`)
	applied, err := s.SetDefaults(t.Context(), "initial", values{"user:lang": []byte(`"en"`), "own": []byte("1")})
	if err != nil || len(applied) != 1 || applied[0].Author != "initial" {
		t.Fatalf("got %v, %v", applied, err)
	}
	expect(t, s.All(), `{"own":1,"user:lang":"ja"}`)
}

func TestSharedFiles(t *testing.T) {
	const key = "state/app_a/user_u.json"
	for content, want := range map[string]string{
		"\uFEFF{\r\n\"version\": 1,\r\n\"values\": {\"user:k\": [ 1 ]}}\r\n": "",
		`{"version": 2, "values": []}`:                                       "newer agenthost",
		`{"version": 1, "values": {`:                                         "is damaged",
		`{"user:k": 1}`:                                                      `no "version"`,
		"":                                                                   "is damaged",
	} {
		shared := stores.NewMemory()
		if _, err := shared.Put(t.Context(), key, []byte(content), store.PutOptions{}); err != nil {
			t.Fatal(err)
		}
		s := New(shared, "a", "u", nil)
		if want == "" {
			apply(t, s, "append user:k 2")
			expect(t, s.All(), `{"user:k":[1,2]}`)
			continue
		}
		_, writeErr := s.Apply(t.Context(), "test", changes("set user:k 1"))
		for _, err := range []error{s.Refresh(t.Context()), writeErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), key) {
				t.Errorf("%s: got %v", content, err)
			}
		}
		if object, _ := shared.Get(t.Context(), key); string(object.Data) != content {
			t.Errorf("%s was overwritten", content)
		}
	}
}
