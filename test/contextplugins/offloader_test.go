package contextplugins

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
)

const headCount = ".users | group_by(.department) | map({(.[0].department): length}) | add"

func TestHeadCountTakesAnEighthOfTheBytes(t *testing.T) {
	t.Parallel()
	const task = "Count 200 users per department."
	for _, protocol := range protocols {
		without := start(t, setup{toml: window + largedata, protocol: protocol}).plan(users(200)).run(task)
		with := start(t, setup{toml: offloader + window + largedata, protocol: protocol}).plan(users(200), retrieve(args{"query": headCount})).run(task)
		if got := with.last().Last(); got != `{"Engineering":40,"HR":40,"Marketing":40,"Sales":40,"Support":40}` {
			t.Errorf("%s: the query gave %s", protocol, got)
		}
		t.Logf("%s: %d bytes with the offloader, %d without", protocol, with.sent(), without.sent())
		if len(with.accepted) != 3 || len(without.accepted) != 2 || 8*with.sent() > without.sent() {
			t.Errorf("%s: that is over an eighth, in %d and %d requests", protocol, len(with.accepted), len(without.accepted))
		}
	}
}

func TestResultIsStoredAsStrandsStoresIt(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + largedata})
	r := a.plan(users(200)).run("Which fields exist?").last()
	reference, id := lastReference(r), r.Messages[2].Content[0].ID
	if !regexp.MustCompile(`^\d{13}_\d+_` + id + `_0\.txt$`).MatchString(reference) {
		t.Errorf("the reference is %q", reference)
	}
	if got := r.Last(); !strings.HasPrefix(got, "[Offloaded: 1 blocks, ~21,301 tokens]\n") || !strings.HasSuffix(got, "\n[Stored references:]\n  "+reference+" (text, 85,201 chars)") {
		t.Errorf("the placeholder is:\n%s", got)
	}
	// The manual shows this outline, with every field.
	_, outline, _ := strings.Cut(strings.TrimSuffix(r.Last(), reference+" (text, 85,201 chars)"), "\n\n")
	has(t, outline, "joined_date: string")
	has(t, examples(t, "text")[0], outline)
	if size := len(a.read("artifacts/" + reference)); size != 85_201 {
		t.Errorf("the artifact has %d bytes", size)
	}
	var types map[string]string
	if err := json.Unmarshal([]byte(a.read("artifacts/.metadata.json")), &types); err != nil || types[reference] != "text/plain" {
		t.Errorf("the metadata is %v (%v)", types, err)
	}
	has(t, a.log()[2], reference)
	lacks(t, a.log()[2], "User_100")
}

func TestOnlyTheOwnerRetrieves(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + largedata + loader})
	fetched := a.plan(users(200)).run("Fetch.").last()
	ask := retrieve(args{"reference": lastReference(fetched), "query": ".total"})

	// The other session sees the very placeholder, in its prompt and in a result.
	a.write("data/copy.txt", fetched.Last())
	a.plan(load("copy.txt")).run(fetched.Last(), "--session", "other")
	for _, session := range []string{"other", ""} {
		r := a.plan(ask).run(fetched.Last(), "--session", session).last()
		if has(t, r.Last(), "this session has no artifact"); !r.Messages[len(r.Messages)-1].Content[0].IsError {
			t.Errorf("session %q got no error result", session)
		}
	}
	if got := a.plan(ask).run("How many?").last().Last(); got != "200" {
		t.Errorf("the owner got %s", got)
	}
}

func TestArtifactsOfAStrandsSessionAreRead(t *testing.T) {
	t.Parallel()
	const (
		reference = "artifacts/1778588187704_1_tooluse_abc_0.txt"
		folder    = "sessions/session_s/agents/agent_default/"
	)
	a := start(t, setup{toml: offloader})
	a.write(reference, `{"cities": ["\u6771\u4eac", "Osaka"]}`)
	a.write("artifacts/.metadata.json", `{"1778588187704_1_tooluse_abc_0.txt": "text/plain"}`)
	a.write("sessions/session_s/session.json", `{"session_id": "s", "session_type": "AGENT"}`)
	a.write(folder+"agent.json", `{"agent_id": "default", "state": {}, "conversation_manager_state": {"__name__": "SlidingWindowConversationManager", "removed_message_count": 0}}`)
	for id, block := range []string{
		`{"text": "Fetch."}`,
		`{"toolUse": {"toolUseId": "tooluse_abc", "name": "cities", "input": {}}}`,
		`{"toolResult": {"toolUseId": "tooluse_abc", "status": "success", "content": [{"text": "[Offloaded: 1 blocks, ~9 tokens]\n\n[Stored references:]\n  ` + reference + ` (text, 37 chars)"}]}}`,
		`{"text": "Fetched."}`,
	} {
		a.write(fmt.Sprintf("%smessages/message_%d.json", folder, id),
			fmt.Sprintf(`{"message": {"role": %q, "content": [%s]}, "message_id": %d}`, []string{"user", "assistant"}[id%2], block, id))
	}
	if got := a.plan(retrieve(args{"reference": reference, "query": ".cities[0]"})).run("Which is first?").last().Last(); got != `"東京"` {
		t.Errorf("got %s", got)
	}
}

func TestProcessesShareAFolder(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + largedata})
	const processes, results = 3, 4
	a.plan(times(processes*results, users(30))...)
	var running sync.WaitGroup
	for range processes {
		running.Go(func() {
			if output, err := agenttest.Command(t, a.dir, "run", "Fetch.").CombinedOutput(); err != nil || string(output) != "Done.\n" {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	running.Wait()
	var types map[string]string
	if err := json.Unmarshal([]byte(a.read("artifacts/.metadata.json")), &types); err != nil || len(types) != processes*results {
		t.Errorf("the metadata is %v (%v)", types, err)
	}
	for name := range types {
		has(t, a.read("artifacts/"+name), "User_30")
	}
}

func TestFailingStoreWarnsAndKeepsTheResult(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + largedata})
	run := a.plan(func(r *request) reply {
		a.write("artifacts", "a file in the folder's place")
		return users(200)(r)
	}).run("Fetch.")
	has(t, run.stderr, "warning: plugin offloader: could not store", "stays in the conversation")
	if size := len(run.last().Last()); size != 85_201 {
		t.Errorf("the model got %d bytes", size)
	}
	has(t, a.log()[2], "User_200")
}

func TestEachToolHasItsOwnThreshold(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"exempt = true", "max_result_tokens = 5000"} {
		a := start(t, setup{toml: builtin("offloader", "tools = { load = { "+policy+" } }") + largedata + loader})
		a.write("data/manual.txt", logFile(400))
		run := a.plan(users(38), load("manual.txt")).run("Each gives 4,000 tokens.")
		has(t, run.accepted[1].Last(), "[Offloaded: 1 blocks, ~4,")
		if got := run.last().Last(); got != logFile(400) {
			t.Errorf("with %s, the model got %.200s", policy, got)
		}
	}
}

// picture is a PNG of about 4 bytes a pixel.
func picture(t *testing.T, side int) []byte {
	var out bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.NoCompression}
	if err := encoder.Encode(&out, image.NewNRGBA(image.Rect(0, 0, side, side))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEveryKindOfBlockIsOffloaded(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + loader})
	cities := "[" + strings.Repeat(`{"city":"東京"},`, 28_000) + `{"city":"Osaka"}]`
	report := "%PDF-1.7\n" + strings.Repeat("\x00\x01", 10_000)
	a.write("data/cities.json", cities)
	a.write("data/photo.png", string(picture(t, 1000)))
	a.write("data/report.pdf", report)
	run := a.plan(load("cities.json"), retrieve(args{"query": ".[0]"}), load("photo.png"), load("report.pdf"), retrieve(args{"full": true})).run("Load them.")

	has(t, string(run.accepted[1].Raw), ".json (json, 504,018 bytes)", "東京")
	if stored := a.read("artifacts/" + lastReference(run.accepted[1])); stored != cities {
		t.Errorf("the JSON was stored as %.100s", stored)
	}
	has(t, run.accepted[2].Last(), `{"city":"東京"}`)
	has(t, run.accepted[3].Last(), ".png (image/png, 4,00")
	has(t, run.accepted[4].Last(), ".pdf (report.pdf, application/pdf, 20,009 bytes)")
	if size := len(run.accepted[4].Raw); size > 8000 {
		t.Errorf("a request with three placeholders has %d bytes", size)
	}
	result := run.last().Messages[10].Content[0]
	if len(result.Content) == 0 || result.Content[0].Type != pluginapi.DocumentBlock || string(result.Content[0].Data) != report {
		t.Errorf("the document came back as %.200v", result)
	}
}

func TestHugePromptAndAttachment(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: builtin("offloader", "max_prompt_tokens = 20000"), limit: 10_000})
	run := a.plan(retrieve(args{"pattern": "012345", "context_lines": 0})).run(logFile(26_000) + "When did request 12345 end?")
	has(t, run.accepted[0].Last(), "[Offloaded: 1 blocks", "26,001 lines", "When did request 12345 end?")
	has(t, run.last().Last(), "> 12345| 10:00:00 INFO request 012345 has ended.")

	a.write("sales.csv", "\uFEFFSales, March\r\n\r\nshop;amount\r\n"+strings.Repeat("North;1,5\r\n;\r\nSouth;2\r\n", 10_000))
	run = a.plan(retrieve(args{"query": "map(.amount) | add"})).run("What is the sum?", "--attach", "sales.csv")
	has(t, run.accepted[0].Last(), "What is the sum?\n[Offloaded: 1 blocks", "CSV, 20,000 rows")
	if got := run.last().Last(); got != "35000" {
		t.Errorf("the sum is %s", got)
	}
}

func TestTenMegabytesWithinDefaultLimits(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: offloader + window + largedata}).plan(users(24_500),
		retrieve(args{"query": headCount}),
		retrieve(args{"pattern": "user24499@"}),
		retrieve(args{"offset": 10_000_000}),
		retrieve(args{"full": true}),
	).run("Fetch.")
	has(t, run.accepted[1].Last(), "users: array[24500]", "(text, 10,6")
	has(t, run.accepted[2].Last(), `"Support":4900}`)
	has(t, run.accepted[3].Last(), "[1 matching line", `"name": "User_24499"`)
	has(t, run.accepted[4].Last(), "Repeat with offset=100")
	has(t, run.accepted[5].Last(), "all of it would not fit the context")
	if size := run.last().Tokens; size > 7000 {
		t.Errorf("the last request has %d tokens", size)
	}
}

func TestModelRecoversFromBadRetrievals(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: offloader + largedata}).plan(users(200),
		retrieve(args{"reference": "users.json"}),
		retrieve(args{"query": ".users | map(.id"}),
		retrieve(args{"query": ".[0]"}),
		retrieve(args{"pattern": "User_(1"}),
		retrieve(args{"full": true}),
	).run("Fetch.")
	for i, want := range []string{"its newest are: " + lastReference(run.accepted[1]), "not valid jq", "an object with the keys total, users", "missing closing )"} {
		r := run.accepted[i+2]
		if has(t, r.Last(), want); !r.Messages[len(r.Messages)-1].Content[0].IsError {
			t.Errorf("%q is no error result", r.Last())
		}
	}
	if size := len(run.last().Last()); size != 85_201 {
		t.Errorf("full gave %d bytes", size)
	}
}

func TestIdlePluginsAreNotCalled(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: offloader + summarizer + window + largedata}).plan(times(19, users(20))...).run("Fetch.", "--trace")
	has(t, run.stderr, "largedata tool", "cycle 20 request: 39 messages")
	lacks(t, run.stderr, "offloader", "summarizer", "window")
}
