package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/termsafe"
)

func sessionPruneCommand(flags *sessionFlags) *cobra.Command {
	var olderThan string
	var dryRun bool
	command := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Remove old sessions, and the old artifacts of runs that had no session",
		Example: `  agenthost session prune --older-than 30d --dry-run
  agenthost session prune --older-than 12h`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			age, err := parseAge(olderThan)
			if err != nil {
				return err
			}
			return flags.withSessions(command.Context(), func(sessions *host.Sessions) error {
				pruned, err := sessions.Prune(command.Context(), host.PruneOptions{Before: time.Now().Add(-age), DryRun: dryRun})
				if flags.json {
					return errors.Join(err, printJSON(pruned))
				}
				for _, info := range pruned.Kept {
					fmt.Fprintln(os.Stderr, termsafe.Strip("warning: kept "+info.ID+": "+info.Problem))
				}
				fmt.Println(describePruned(pruned))
				return err
			})
		},
	}
	command.Flags().StringVar(&olderThan, "older-than", "", "remove what was last updated more than this `AGE` ago, such as 30d, 2w or 12h")
	command.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "only say what would be removed")
	return command
}

// parseAge takes a Go duration, or a number of days or weeks.
func parseAge(text string) (time.Duration, error) {
	if text == "" {
		return 0, usagef("say what is old, as in --older-than 30d")
	}
	spelled, factor := text, time.Duration(1)
	for unit, hours := range map[string]time.Duration{"d": 24, "w": 7 * 24} {
		if number, ok := strings.CutSuffix(text, unit); ok && strings.Trim(number, "0123456789.") == "" {
			spelled, factor = number+"h", hours
		}
	}
	age, err := time.ParseDuration(spelled)
	if overflows := age*factor/factor != age; err != nil || age < 0 || overflows {
		return 0, usagef("--older-than %s: write a number and a unit, which is w, d, h, m (minutes) or s, as in 30d", text)
	}
	return age * factor, nil
}

func describePruned(pruned host.Pruned) string {
	verb := "removed"
	if pruned.DryRun {
		verb = "would remove"
	}
	summary := fmt.Sprintf("%s %s, and %s (%s) of runs without a session",
		verb, counted(len(pruned.Sessions), "session"), counted(pruned.RunArtifacts, "artifact"), counted(pruned.RunBytes, "byte"))
	if len(pruned.Sessions) == 0 {
		return summary
	}
	return sessionTable(pruned.Sessions) + "\n\n" + summary
}
