package eval

import (
	"slices"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The real model is too slow for this suite, so a loopback one gives every question one answer.
func TestTheLiveQuestionsAreASet(t *testing.T) {
	cases, err := Load(checkout.Path("test", "live", "questions", "cases.toml"))
	if err != nil || len(cases) != 30 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(*modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "Not 1200 or 400, but 40, in sapporo."}
	}})
	t.Setenv("OPENAI_BASE_URL", model.URL+"/v1")
	for _, config := range []string{"offloaded.toml", "inline.toml"} {
		agent, err := host.Open(t.Context(), host.Options{ConfigFile: checkout.Path("test", "live", "questions", config), CacheDir: checkout.CacheDir(), NoWatch: true})
		if err != nil {
			t.Fatal(err)
		}
		agent.Close()
	}
	agent := agenttest.Open(t, agenttest.Project(t, model, ""), host.Options{NoWatch: true})
	var passed []string
	report, err := Evaluate(t.Context(), []Subject{{"bare", agent}}, cases, Options{Repeat: 1, Parallel: 4, OnRun: func(_ string, run Run, _, _ int) {
		if run.Passed {
			passed = append(passed, run.Case)
		} else if run.Failures[0].Check != "matches" {
			t.Errorf("%s: %v", run.Case, run.Failures)
		}
	}})
	if slices.Sort(passed); err != nil || report.Configs[0].Failed != 28 || !slices.Equal(passed, []string{"users-2", "users-5"}) {
		t.Errorf("%q passed, %v", passed, err)
	}
}
