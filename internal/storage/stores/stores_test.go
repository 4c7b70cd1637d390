package stores

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// place is a location, and the variables that it needs.
type place struct {
	location string
	env      map[string]string
}

func (p place) getenv(name string) (string, bool) {
	value, ok := p.env[name]
	return value, ok
}

func (p place) open(t testing.TB) Closer {
	t.Helper()
	s, err := Open(t.Context(), p.location, Sessions, p.getenv)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

type placeTests map[string]func(*testing.T, place)

// testBackEnd runs a back end's own tests, and all that stores shared between
// processes have in common. The idle ones mostly wait, so they run beside the
// others; t.Parallel would start them last, and only one for each core.
func testBackEnd(t *testing.T, fresh func(testing.TB) place, own placeTests, idle ...string) {
	tests := placeTests{"UpdatesFromProcesses": testUpdatesFromProcesses, "KilledHolder": testKilledHolder}
	maps.Copy(tests, own)
	for name, test := range suite {
		tests[name] = func(t *testing.T, p place) { test(t, p.open(t), p.open(t)) }
	}
	run := func(name string) { t.Run(name, func(t *testing.T) { tests[name](t, fresh(t)) }) }
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for _, name := range idle {
		waiting.Go(func() { run(name) })
	}
	for name := range tests {
		if !slices.Contains(idle, name) {
			run(name)
		}
	}
}

func freshFolder(t testing.TB) place {
	return place{location: filepath.Join(t.TempDir(), "made", "later")}
}

func TestMemory(t *testing.T) {
	for name, test := range suite {
		s := NewMemory()
		t.Run(name, func(t *testing.T) { test(t, s, s) })
	}
}

func TestFolder(t *testing.T) { testBackEnd(t, freshFolder, nil) }

func BenchmarkFolder(b *testing.B) { benchmarkStore(b, freshFolder(b).open(b)) }

func TestOpenRefusesBadLocationsWithoutShowingPasswords(t *testing.T) {
	for location, want := range map[string]string{
		"":                                          "absolute folder",
		"sessions":                                  "absolute folder",
		"mysql://u:SECRET@127.0.0.1/db":             "absolute folder",
		"s3://":                                     "s3://bucket/prefix",
		"s3://id:SECRET/SECRET@bucket":              "s3://bucket/prefix",
		"s3://bucket/../up":                         "invalid key",
		"postgres://u:a@SECRET@127.0.0.1":           "percent-encode",
		"postgres://u:1/SECRET@127.0.0.1":           "percent-encode",
		"postgres://u:%SECRET@127.0.0.1":            "percent-encode",
		"postgres://u:SECRET@127.0.0.1:x":           "port",
		"postgres://127.0.0.1/db?password=a&SECRET": "percent-encode",
		"postgres://127.0.0.1/db?password=SECRET&sslmode=no": "sslmode",
		"postgres://u:SECRET@127.0.0.1/db?pool_max_conns=x":  "pool_max_conns",
	} {
		_, err := Open(t.Context(), location, Sessions, place{}.getenv)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v; want %q", location, err, want)
		}
	}
}

func TestSegmentsAreSafeAndDistinct(t *testing.T) {
	long, seen := strings.Repeat("犬", 100), map[string]string{}
	for _, id := range []string{
		"", "%", "%25", "bob", "Bob", "bob.", "bob ", ".", "..", "../x", `a\b`, "a\x00", "\xff", "con", "NUL", "com1.txt",
		"a@example.com", "c:", keys.Private, "犬", long, long + "2",
	} {
		segment := EscapeSegment(id)
		if keys.Check(segment) != nil || strings.Contains(segment, "/") || len(segment) > maxEscaped {
			t.Errorf("%q gives the unsafe %q", id, segment)
		}
		if other, clash := seen[strings.ToLower(segment)]; clash {
			t.Errorf("%q and %q share %q", id, other, segment)
		}
		seen[strings.ToLower(segment)] = id
		back, err := UnescapeSegment(segment)
		if cut := strings.HasPrefix(id, long); cut != (err != nil) || !cut && back != id {
			t.Errorf("%q comes back as %q, %v", id, back, err)
		}
	}
	if got := EscapeSegment("Al ice-1_"); got != "%41l%20ice-1_" {
		t.Errorf("the stored form changed: %q", got)
	}
}

func TestReadingCreatesNoFolder(t *testing.T) {
	p := freshFolder(t)
	s := p.open(t)
	wantErr(t, errOf(s.Get(t.Context(), "key")), store.ErrNotFound)
	wantKeys(t, s, store.Query{})
	must(t, s.Delete(t.Context(), "key"))
	wantErr(t, errOf(os.Stat(filepath.Dir(p.location))), os.ErrNotExist)
}
