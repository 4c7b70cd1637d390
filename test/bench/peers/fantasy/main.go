// Command fantasy is the benchmark's agent in Fantasy. It is a module of its
// own, so that agenthost does not depend on its peer.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"
)

type args struct {
	Count int `json:"count"`
}

func generate(_ context.Context, a args, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
	user := map[string]any{
		"id": 1, "name": "User_1", "email": "user1@example.com", "department": "Sales", "role": "Senior", "salary": 51000,
		"projects": []string{"Project_1", "Project_2"}, "skills": []string{"Skill_1", "Skill_2", "Skill_3", "Skill_4"},
		"location": "Osaka", "joined_date": "2021-02-02",
	}
	text, err := json.MarshalIndent(map[string]any{"total": a.Count, "users": slices.Repeat([]any{user}, a.Count)}, "", "  ")
	return fantasy.NewTextResponse(string(text)), err
}

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, modelID, endpoint, prompt string) error {
	provider, err := openai.New(openai.WithBaseURL(endpoint), openai.WithAPIKey(os.Getenv("OPENAI_API_KEY")))
	if err != nil {
		return err
	}
	model, err := provider.LanguageModel(ctx, modelID)
	if err != nil {
		return err
	}
	agent := fantasy.NewAgent(model, fantasy.WithTools(fantasy.NewAgentTool("generate_large_data", "Generate sample user records as JSON.", generate)))
	_, err = agent.Stream(ctx, fantasy.AgentStreamCall{
		Prompt: prompt,
		OnTextDelta: func(_, text string) error {
			_, err := fmt.Print(text)
			return err
		},
		OnToolInputStart: func(_, name string) error {
			_, err := fmt.Printf("\nTool: %s\n", name)
			return err
		},
	})
	return err
}
