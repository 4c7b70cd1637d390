package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
)

//go:embed starter.toml
var starter string

const starterModel = "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0"

func initCommand(common *common) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter agent.toml",
		Example: `  agenthost init                           # for Bedrock
  agenthost init --model openai:gpt-6-luna
  agenthost init --model ollama:qwen3 -c local.toml`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			name := cmp.Or(common.config, "agent.toml")
			if err := writeStarter(name, common.model); errors.Is(err, fs.ErrExist) {
				return usagef("%s exists already, and is left as it is; -c names another file", name)
			} else if err != nil {
				return err
			}
			flag := ""
			if common.config != "" {
				flag = " -c " + shellWord(name)
			}
			_, err := fmt.Printf("Wrote %s. Next:\n  agenthost check%s\n  agenthost run%[2]s \"Hello\"\n", name, flag)
			return err
		},
	}
}

func starterFor(model string) (string, error) {
	provider, id, _ := strings.Cut(model, ":")
	providers := config.Providers()
	if id == "" || !slices.Contains(providers, provider) {
		return "", usagef("--model %s: write it as PROVIDER:ID, with one of the providers %s", model, strings.Join(providers, ", "))
	}
	quoted, err := jsonline.Marshal(id) // a JSON string is a TOML string too
	table := fmt.Sprintf("provider = %q\nid = %s", provider, quoted)
	if provider == "bedrock" {
		table += "\nregion = \"us-east-1\""
	}
	return strings.Replace(starter, "# MODEL", table, 1), err
}

// writeStarter never replaces a file.
func writeStarter(name, model string) error {
	text, err := starterFor(cmp.Or(model, starterModel))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
