package pluginapi_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

type paging struct {
	Limit int `json:"limit" default:"10" minimum:"1"`
}

type tree struct {
	Children []tree `json:"children,omitempty"`
}

type searchArgs struct {
	Query string `json:"query" description:"What to find."`
	Order string `json:"order" default:"new" enum:"new,old"`
	paging
	Since  *time.Time      `json:"since"`
	Labels map[string]bool `json:"labels,omitempty"`
	Tree   tree            `json:"tree,omitzero"`
	Hidden string          `json:"-"`
}

type settings struct {
	Prefix string `json:"prefix" default:">"`
}

var searcher = api.Define(func(p *api.Plugin, s settings) error {
	if s.Prefix == "" {
		return errors.New("prefix cannot be empty")
	}
	api.AddTool(p, "search", "Search.", func(_ *api.Call, a searchArgs) ([]any, error) { return []any{s.Prefix, a.Query, a.Order, a.Limit}, nil })
	p.Modify(api.AuthorizeTool, func(*api.Call) (api.Reply, error) { return api.Reply{}, nil })
	return nil
})

func TestAToolsSchemaComesFromItsArguments(t *testing.T) {
	const want = `{"type":"object","properties":{"query":{"type":"string","description":"What to find."},` +
		`"order":{"type":"string","enum":["new","old"],"default":"new"},"limit":{"type":"integer","default":10,"minimum":1},` +
		`"since":{"type":"string"},"labels":{"type":"object","additionalProperties":{"type":"boolean"}},` +
		`"tree":{"type":"object","properties":{"children":{"type":"array","items":{}}}}},"required":["query"]}`
	if got := string(plugintest.Load(t, searcher, "").Manifest.Tools[0].Schema); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDefaultsAreFilledInAndResultsKeepTheirCharacters(t *testing.T) {
	long := strings.Repeat("東京", 1000) // large enough to travel by handle
	for _, query := range []string{"a<b", long} {
		got, err := plugintest.Load(t, searcher, "").Tool("search", `{"query": "`+query+`"}`)
		if want := `[">","` + query + `","new",10]`; err != nil || got != want {
			t.Errorf("got %.80s, %v", got, err)
		}
	}
}

type nestedArgs struct {
	Pages  []paging          `json:"pages,omitempty"`
	ByName map[string]paging `json:"by_name,omitempty"`
	Next   *nestedArgs       `json:"next,omitempty"`
	First  paging            `json:"first,omitzero"`
	Kinds  []string          `json:"kinds,omitempty" enum:"a,b"`
}

var nester = api.Define(func(p *api.Plugin, _ struct{}) error {
	api.AddTool(p, "echo", "", func(_ *api.Call, a nestedArgs) (nestedArgs, error) { return a, nil })
	return nil
})

func TestTagsHoldInsideListsMapsAndPointers(t *testing.T) {
	host := plugintest.Load(t, nester, "")
	got, err := host.Tool("echo", `{"pages": [{}, {"Limit": 0}], "by_name": {"x": {}}, "next": {}}`)
	const want = `{"pages":[{"limit":10},{"limit":0}],"by_name":{"x":{"limit":10}},"next":{"first":{"limit":10}},"first":{"limit":10}}`
	if err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	if schema := string(host.Manifest.Tools[0].Schema); !strings.Contains(schema, `"items":{"type":"string","enum":["a","b"]}`) {
		t.Errorf("got %s", schema)
	}
}

func TestNumbersAreTakenAsTheSchemaHasThem(t *testing.T) {
	type numbers struct {
		Counts []int64 `json:"counts"`
		Text   string  `json:"text,omitempty"`
		Quoted int     `json:"quoted,omitempty,string"`
	}
	host := plugintest.Load(t, api.Define(func(p *api.Plugin, _ struct{}) error {
		api.AddTool(p, "echo", "", func(_ *api.Call, a numbers) (numbers, error) { return a, nil })
		return nil
	}), "")
	got, err := host.Tool("echo", `{"counts": [3.0 , -1e3, 9007199254740993], "text": "\" 1.0, 2", "quoted": "7"}`)
	if want := `{"counts":[3,-1000,9007199254740993],"text":"\" 1.0, 2","quoted":"7"}`; err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	if _, err := host.Tool("echo", `{"counts": [1.5]}`); err == nil {
		t.Error("1.5 was taken for an integer")
	}
	if schema := string(host.Manifest.Tools[0].Schema); !strings.Contains(schema, `"quoted":{"type":"string"}`) {
		t.Errorf("got %s", schema)
	}
}

func TestARefusedConfigIsInTheManifest(t *testing.T) {
	manifest := searcher.Describe(json.RawMessage(`{"prefix": ""}`))
	if manifest.Error != "prefix cannot be empty" || !strings.Contains(string(manifest.ConfigSchema), `"additionalProperties":false`) {
		t.Errorf("got %+v", manifest)
	}
}

func TestAnAuthorizerThatSaysNothingHasFailed(t *testing.T) {
	_, err := plugintest.Load(t, searcher, "").Call(api.Call{Hook: api.AuthorizeTool, Tool: &api.ToolCall{Name: "search"}})
	if err == nil || !strings.Contains(err.Error(), `no "decision"`) {
		t.Errorf("got %v", err)
	}
}
