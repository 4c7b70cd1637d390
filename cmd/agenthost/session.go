package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/termsafe"
)

// sessionFlags holds the flags that every session command takes.
type sessionFlags struct {
	*common
	json bool
}

func sessionCommand(common *common) *cobra.Command {
	flags := &sessionFlags{common: common}
	command := &cobra.Command{
		Use:     "session",
		Aliases: []string{"sessions"},
		Short:   "List, show and remove stored sessions",
		Example: `  agenthost session list
  agenthost session show trip
  agenthost session rm trip
  agenthost session prune --older-than 30d --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().BoolVar(&flags.json, "json", false, "print JSON")
	command.AddCommand(sessionListCommand(flags), sessionShowCommand(flags), sessionRemoveCommand(flags), sessionPruneCommand(flags))
	return command
}

// withSessions opens the config's stores for the length of use.
func (f *sessionFlags) withSessions(ctx context.Context, use func(*host.Sessions) error) error {
	sessions, err := host.OpenSessions(ctx, host.Options{ConfigFile: f.config, Model: f.model})
	if err != nil {
		return usageError{err}
	}
	defer sessions.Close()
	return use(sessions)
}

func (f *sessionFlags) completeID(command *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	_ = f.withSessions(command.Context(), func(sessions *host.Sessions) error { // a failure completes nothing
		infos, err := sessions.List(command.Context())
		for _, info := range infos {
			ids = append(ids, info.ID)
		}
		return err
	})
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// needsID words a missing argument better than cobra does.
func needsID(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name a session; `agenthost session list` has their ids")
	}
	return nil
}

func sessionListCommand(flags *sessionFlags) *cobra.Command {
	var user string
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the stored sessions, the most recently updated first",
		Example: `  agenthost session list
  agenthost session list --user ada --json | jq -r '.[].id'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return flags.withSessions(command.Context(), func(sessions *host.Sessions) error {
				infos, err := sessions.List(command.Context())
				if err != nil {
					return err
				}
				infos = slices.DeleteFunc(infos, func(info host.SessionInfo) bool { return user != "" && user != cmp.Or(info.User, "default") })
				switch {
				case flags.json:
					return printJSON(infos)
				case len(infos) == 0:
					_, err = fmt.Fprintln(os.Stderr, "No sessions. `agenthost run --session ID` begins one.")
				default:
					_, err = fmt.Println(sessionTable(infos))
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&user, "user", "", "only the sessions of the user with this `ID`")
	return command
}

func sessionTable(infos []host.SessionInfo) string {
	rows := [][]string{{"id", "user", "updated", "messages", "title"}}
	for _, info := range infos {
		if info.Problem != "" {
			info.Title = "(" + info.Problem + ")"
		} else if len(info.Pending) > 0 {
			info.Title = "(paused) " + info.Title
		}
		rows = append(rows, []string{info.ID, cmp.Or(info.User, "-"), localTime(info.Updated), fmt.Sprint(info.MessageCount), info.Title})
	}
	return table(rows)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func sessionShowCommand(flags *sessionFlags) *cobra.Command {
	var agent string
	var offset, limit int
	command := &cobra.Command{
		Use:   "show ID",
		Short: "Show a session's whole history, trimmed messages too, and its state",
		Example: `  agenthost session show trip
  agenthost session show trip --offset 100 --limit 20
  agenthost session show trip --json | jq .state`,
		Args:              cobra.MatchAll(needsID, cobra.ExactArgs(1)),
		ValidArgsFunction: flags.completeID,
		RunE: func(command *cobra.Command, args []string) error {
			return flags.withSessions(command.Context(), func(sessions *host.Sessions) (err error) {
				var shown transcript
				if shown.Session, err = sessions.Read(command.Context(), args[0], agent, offset, limit); err != nil {
					return err
				}
				if shown.Artifacts, err = sessions.Artifacts(command.Context(), args[0]); err != nil {
					shown.Warnings = append(shown.Warnings, err.Error())
				}
				for _, warning := range shown.Warnings {
					fmt.Fprintln(os.Stderr, "warning:", termsafe.Strip(warning))
				}
				if flags.json {
					return printJSON(shown)
				}
				_, err = fmt.Print(shown)
				return err
			})
		},
	}
	command.Flags().StringVar(&agent, "agent", "", "show the conversation of the agent with this `name` (default: the config's)")
	command.Flags().IntVar(&offset, "offset", 0, "skip this many messages")
	command.Flags().IntVar(&limit, "limit", 0, "show at most this many messages (default: all)")
	return command
}

func sessionRemoveCommand(flags *sessionFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "rm ID...",
		Aliases:           []string{"remove"},
		Short:             "Remove sessions with their artifacts; user: and app: state stays",
		Example:           `  agenthost session rm trip`,
		Args:              needsID,
		ValidArgsFunction: flags.completeID,
		RunE: func(command *cobra.Command, ids []string) error {
			return flags.withSessions(command.Context(), func(sessions *host.Sessions) (failed error) {
				removed := []string{}
				for _, id := range ids {
					if err := sessions.Remove(command.Context(), id); err != nil {
						failed = errors.Join(failed, err)
					} else if removed = append(removed, id); !flags.json {
						fmt.Println("removed", termsafe.Strip(id))
					}
				}
				if flags.json {
					return errors.Join(failed, printJSON(map[string]any{"removed": removed}))
				}
				return failed
			})
		},
	}
}
