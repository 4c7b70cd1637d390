package mcpclient_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// With the argument mcp-server, the test binary is a stdio server.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "mcp-server" {
		os.Exit(m.Run())
	}
	if slices.Contains(os.Args, "by-hand") {
		serveLines()
		return
	}
	if _, err := os.Stat("broken"); err == nil {
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("TOKEN"))
		os.Exit(3)
	}
	fmt.Println("A banner, which has no place on stdout.")
	server := newServer()
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "server/discover" && slices.Contains(os.Args, "crash-at-probe") {
				os.Exit(1)
			}
			return next(ctx, method, request)
		}
	})
	var input io.Reader = os.Stdin
	if slices.Contains(os.Args, "ignore-probe") {
		lines := bufio.NewReader(input)
		_, _ = lines.ReadString('\n')
		input = lines
	}
	_ = server.Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(input), Writer: os.Stdout})
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 3})
	type arguments struct {
		Text string `json:"text,omitempty"`
	}
	add := func(name string, run func(ctx context.Context, text string) string) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, a.Text)}}}, nil, nil
		})
	}
	echo := func(_ context.Context, text string) string { return text }
	add("echo", echo)
	add("pid", func(context.Context, string) string { return strconv.Itoa(os.Getpid()) })
	add("getenv", func(_ context.Context, name string) string { return "=" + os.Getenv(name) })
	add("die", func(context.Context, string) string { os.Exit(7); return "" })
	add("hang", func(ctx context.Context, _ string) string { <-ctx.Done(); return "" })
	add("learn", func(_ context.Context, name string) string {
		add(name, echo)
		server.RemoveTools("learn")
		return "learnt"
	})
	anything := json.RawMessage(`{"type":"object"}`)
	server.AddTool(&mcp.Tool{Name: "reply", InputSchema: anything}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var result mcp.CallToolResult
		return &result, json.Unmarshal(request.Params.Arguments, &result)
	})
	server.AddTool(&mcp.Tool{Name: "refuse", InputSchema: anything}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "not today"}
	})
	return server
}

// stdioEntry's server does not linger at its exit, as programs do under -race.
func stdioEntry(name string) string {
	return fmt.Sprintf("[[mcp]]\nname = %q\ncommand = [%q, 'mcp-server']\nenv = { TOKEN = 'secret-of-%[1]s', GORACE = 'atexit_sleep_ms=0' }\n", name, os.Args[0])
}

const webKey = "key-of-the-web-server"

// webServer wants webKey, and can be taken down and restarted at one address.
type webServer struct {
	*httptest.Server
	stateless bool
	handler   atomic.Pointer[mcp.StreamableHTTPHandler]
	// cutListen breaks the next request for notices.
	cutListen atomic.Bool
}

func newWebServer(t *testing.T, stateless bool) *webServer {
	s := &webServer{stateless: stateless}
	s.restart()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch handler := s.handler.Load(); {
		case handler == nil, r.Header.Get("Mcp-Method") == "subscriptions/listen" && s.cutListen.Swap(false):
			panic(http.ErrAbortHandler)
		case r.Header.Get("Authorization") != "Bearer "+webKey:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *webServer) restart() {
	server := newServer()
	s.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: s.stateless}))
}

func (s *webServer) takeDown() {
	s.handler.Store(nil)
	s.CloseClientConnections()
}

func webEntry(name, url string) string {
	return fmt.Sprintf("[[mcp]]\nname = %q\nurl = %q\nheaders = { Authorization = 'Bearer %s' }\n", name, url, webKey)
}

// project is an agent with no model, and the events that it has had.
type project struct {
	*host.Agent
	t   *testing.T
	dir string

	mu     sync.Mutex
	events strings.Builder
}

func open(t *testing.T, config string) *project {
	p := &project{t: t, dir: agenttest.Project(t, nil, config)}
	p.Agent = agenttest.Open(t, p.dir, host.Options{NoModel: true, NoWatch: true, OnEvent: func(event pluginapi.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.events.WriteString(event.Text + "\n")
	}})
	return p
}

func (p *project) heard() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.events.String()
}

func (p *project) call(tool, arguments string) pluginapi.Block {
	p.t.Helper()
	result, err := p.CallTool(p.t.Context(), host.Turn{}, tool, json.RawMessage(arguments))
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// succeed returns the text of a call that must work.
func (p *project) succeed(tool, arguments string) string {
	p.t.Helper()
	result := p.call(tool, arguments)
	if result.IsError {
		p.t.Fatalf("%s failed: %s\n%s", tool, modeltest.Text(result.Content), p.heard())
	}
	return modeltest.Text(result.Content)
}

func (p *project) fail(tool, arguments, want string) {
	p.t.Helper()
	if result := p.call(tool, arguments); !result.IsError || !strings.Contains(modeltest.Text(result.Content), want) {
		p.t.Fatalf("%s gave %+v, want an error with %q", tool, result, want)
	}
}

func picture() []byte {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2)))
	return data.Bytes()
}

func offers(request *modeltest.Request, name string) bool {
	for _, tool := range request.Tools {
		if tool.Name == name {
			return true
		}
	}
	return false
}
