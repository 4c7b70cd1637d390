package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/collector"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/front/server"
)

type serveFlags struct {
	server.Options
	maxBody, logFormat, logLevel string
	open                         bool
}

func serveCommand(common *common) *cobra.Command {
	f := &serveFlags{}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the agent over HTTP, with a web page",
		Long: `Serve the agent over HTTP, with a web page at / and the API's description at /openapi.yaml.
It also speaks OpenAI's chat completions under /v1, AG-UI at /ag-ui, and A2A at /a2a.

An address that other machines can reach needs a token. The log goes to stderr.
SIGTERM or Ctrl-C lets running turns finish; a second one stops at once.`,
		Example: `  agenthost serve --open
  curl localhost:8080/v1/sessions/trip/turns -d '{"prompt": "Hello"}'
  AGENTHOST_TOKEN=$(cat token) agenthost serve --addr 0.0.0.0:8080 --log-format json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return serve(command.Context(), common, f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.Addr, "addr", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 takes a free one")
	flags.BoolVar(&f.open, "open", false, "open the page in a browser")
	flags.StringVar(&f.Token, "token", "", "require this bearer `TOKEN`; $AGENTHOST_TOKEN keeps it out of the process list")
	flags.StringArrayVar(&f.AllowHosts, "allow-host", nil, "also answer to this host `NAME`, such as a proxy's")
	flags.StringArrayVar(&f.AllowOrigins, "allow-origin", nil, "let pages of this `ORIGIN` call the server (CORS), such as http://localhost:3000")
	flags.StringVar(&f.User, "user", "", "the `ID` of the user in requests that name none")
	flags.IntVar(&f.MaxTurns, "max-turns", server.DefaultMaxTurns, "the most turns in flight; more get 429")
	flags.StringVar(&f.maxBody, "max-body", fmt.Sprint(server.DefaultMaxBody>>20, "MiB"), "the largest `size` of a request's body; more gets 413")
	flags.DurationVar(&f.ApprovalTimeout, "approval-timeout", server.DefaultApprovalTimeout, "how long a question waits for its answer")
	flags.DurationVar(&f.DrainTimeout, "drain-timeout", server.DefaultDrainTimeout, "how long turns may go on after SIGTERM")
	flags.StringVar(&f.logFormat, "log-format", "text", "`text` or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	return command
}

func serve(ctx context.Context, common *common, flags *serveFlags) error {
	options, err := flags.options()
	if err != nil {
		return err
	}
	serverLog.Store(options.Log)
	options.MaxMemory = int64(common.maxMemory)
	collector.Serve()
	web, err := server.Listen(options)
	if err != nil {
		return usageError{err}
	}
	defer web.Close()
	agent, err := common.open(ctx, host.Options{OnEvent: server.LogEvents(options.Log)})
	if err != nil {
		return err
	}
	defer agent.Close()
	if flags.open {
		go web.OpenInBrowser()
	}
	return web.Serve(ctx, agent)
}

func (f *serveFlags) options() (server.Options, error) {
	options := f.Options
	options.Token = cmp.Or(options.Token, os.Getenv("AGENTHOST_TOKEN"))
	size, isSize := config.ParseSize(f.maxBody)
	options.MaxBody = int64(size)
	var level slog.Level
	switch {
	case !isSize || size < 1 || size > math.MaxInt32:
		return options, usagef("--max-body %s: write a size with its unit, under 2GiB, such as 16MiB", f.maxBody)
	case options.MaxTurns <= 0 || options.ApprovalTimeout <= 0 || options.DrainTimeout <= 0:
		return options, usagef("--max-turns, --approval-timeout and --drain-timeout must be above 0")
	case level.UnmarshalText([]byte(f.logLevel)) != nil:
		return options, usagef("--log-level %s: use debug, info, warn or error", f.logLevel)
	case f.logFormat == "text":
		options.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	case f.logFormat == "json":
		options.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	default:
		return options, usagef("--log-format %s: use text or json", f.logFormat)
	}
	return options, nil
}
