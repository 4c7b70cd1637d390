package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

// turnFlags holds the flags that run and chat share.
type turnFlags struct {
	session, user             string
	state, secrets            []string
	wait                      time.Duration
	quiet, json, usage, trace bool
	pause, cancelPending      bool
}

// idFlag refuses "", which is what an unset shell variable gives: the turn would
// go unstored, or run as another user.
type idFlag struct{ id *string }

func (f idFlag) String() string { return *f.id }
func (f idFlag) Type() string   { return "string" }

func (f idFlag) Set(id string) error {
	if id == "" {
		return errors.New("it is empty; give an id, or leave the flag out")
	}
	*f.id = id
	return nil
}

func (f *turnFlags) registerConversation(command *cobra.Command) {
	command.Flags().Var(idFlag{&f.session}, "session", "continue the stored conversation of this `ID`, or begin it")
	f.registerTurn(command)
}

func (f *turnFlags) registerTurn(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(idFlag{&f.user}, "user", "the `ID` of the user, for user: state and memory (default \"default\")")
	flags.StringArrayVar(&f.state, "state", nil, "set `KEY=VALUE` in state; a VALUE that is not JSON is a string")
	flags.StringArrayVar(&f.secrets, "secret", nil, "give from_turn a value, as `NAME=VARIABLE`, where VARIABLE is the environment's that holds it")
	flags.DurationVar(&f.wait, "wait", 2*time.Minute, "wait this `long` for another turn of the session to end; 0 fails at once")
}

func (f *turnFlags) register(command *cobra.Command) {
	f.registerConversation(command)
	command.Flags().BoolVar(&f.cancelPending, "cancel-pending", false, "if the session is paused, give up that turn and its questions")
	f.registerOutput(command)
}

func (f *turnFlags) registerOutput(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print the final answer alone, and no handler's output")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON object, and nothing else")
	flags.BoolVar(&f.usage, "usage", false, "show the tokens of each cycle, on stderr")
	flags.BoolVar(&f.trace, "trace", false, "show each hook's decision, time and log, on stderr")
}

func (f *turnFlags) turn() (host.Turn, error) {
	turn := host.Turn{SessionID: f.session, UserID: f.user, Wait: cmp.Or(f.wait, -1), Pause: f.pause, CancelPending: f.cancelPending, Secrets: map[string]string{}}
	for _, secret := range f.secrets {
		// Not the value itself, which ps and the shell's history would show.
		name, variable, _ := strings.Cut(secret, "=")
		if turn.Secrets[name] = os.Getenv(variable); turn.Secrets[name] == "" {
			return turn, usagef("--secret takes NAME=VARIABLE, where VARIABLE names an environment variable that is set, as in github=GITHUB_AUTH")
		}
	}
	for _, setting := range f.state {
		change, err := parseStateSetting(setting)
		if err != nil {
			return turn, usagef("--state %w", err)
		}
		turn.State = append(turn.State, change)
	}
	return turn, nil
}

func parseStateSetting(setting string) (pluginapi.StateChange, error) {
	key, value, found := strings.Cut(setting, "=")
	if !found || key == "" {
		return pluginapi.StateChange{}, fmt.Errorf("%s: write it as KEY=VALUE", setting)
	}
	return pluginapi.StateChange{Op: pluginapi.OpSet, Key: key, Value: jsonOrString(value)}, nil
}

func jsonOrString(value string) json.RawMessage {
	raw := json.RawMessage(value)
	if !json.Valid(raw) {
		raw, _ = jsonline.Marshal(value) // a string always encodes
	}
	return raw
}
