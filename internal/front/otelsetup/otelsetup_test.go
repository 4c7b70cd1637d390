package otelsetup_test

import (
	"bufio"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceParent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

func serve(t *testing.T, handler http.Handler) (endpointSetting string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL
}

// sayHello runs one turn that must succeed, and returns its stderr.
func sayHello(t *testing.T, env ...string) string {
	t.Helper()
	dir := agenttest.Project(t, modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "Hello."}), "")
	command := agenttest.Command(t, dir, "run", "Hello?")
	var stderr strings.Builder
	command.Env, command.Stderr = append(command.Env, env...), &stderr
	if stdout, err := command.Output(); err != nil || string(stdout) != "Hello.\n" {
		t.Fatalf("%v: %s%s", err, stdout, &stderr)
	}
	return stderr.String()
}

func TestRunReportsATurnBeforeItExits(t *testing.T) {
	model := modeltest.New(t, modeltest.Bedrock,
		modeltest.Reply{Fault: modeltest.Throttled, Message: "PRIVATE throttle"},
		modeltest.Reply{Text: "PRIVATE reply", Usage: pluginapi.Usage{InputTokens: 100, OutputTokens: 10, CacheReadTokens: 40}, Calls: []modeltest.Call{
			{ID: "one", Name: "get_time", Input: `{"zone":"PRIVATE"}`},
			{ID: "two", Name: "get_time", Input: `{"time":"PRIVATE"}`},
			{ID: "three", Name: "remote_get_time", Input: `{}`},
			{ID: "four", Name: "PRIVATE", Input: `{}`},
		}},
		modeltest.Reply{Fault: modeltest.Invalid, Message: "PRIVATE refusal"})
	received := &collector{}
	endpoint := serve(t, received)
	dir := agenttest.Project(t, model, fmt.Sprintf(`
agent = { name = "clerk", instruction = "PRIVATE instruction" }
plugin = [
  { source = "builtin:printer" },
  { source = "builtin:time" },
  { source = "builtin:approval", config = { default = "allow", rules = [{ action = "deny", args.time = "PRIVATE", reason = "PRIVATE reason" }] } },
]
[[mcp]]
name = "remote"
command = [%q, "mcp"]
env = { AGENTHOST_CACHE_DIR = %q, OTEL_METRICS_EXPORTER = "none", OTEL_EXPORTER_OTLP_ENDPOINT = "${OTEL_EXPORTER_OTLP_ENDPOINT}" }`, agenttest.Binary(t), checkout.CacheDir()))
	command := agenttest.Command(t, dir, "run", "--session", "s1", "PRIVATE prompt")
	command.Env = append(command.Env, endpoint, "TRACEPARENT="+traceParent)
	if output, _ := command.CombinedOutput(); !strings.Contains(string(output), "PRIVATE refusal") {
		t.Fatalf("the turn ended otherwise: %s", output)
	}

	turn, chat := "invoke_agent clerk", "invoke_agent clerk > chat "+model.Model()
	received.expect(t, turn, "gen_ai.operation.name=invoke_agent", "gen_ai.agent.name=clerk", "gen_ai.conversation.id=s1", "gen_ai.usage.input_tokens=100", "error.type=error")
	received.expect(t, chat, "gen_ai.provider.name=aws.bedrock", "gen_ai.request.model="+model.Model(), "server.address=127.0.0.1",
		"gen_ai.usage.output_tokens=10", "gen_ai.usage.cache_read.input_tokens=40", "gen_ai.response.finish_reasons=tool_use")
	received.expect(t, chat, "error.type=refused")
	received.expect(t, turn+" > execute_tool get_time", "gen_ai.tool.call.id=one", "agenthost.plugin.name=time", "error.type=tool_error")
	received.expect(t, turn+" > authorize_tool approval", "gen_ai.tool.call.id=two", "agenthost.hook.decision=deny")
	received.expect(t, turn+" > execute_tool remote_get_time > call_tool > execute_tool get_time")
	received.expect(t, "gen_ai.invoke_agent.duration", "count=1", "unit=s")
	received.expect(t, "gen_ai.client.operation.duration", "gen_ai.operation.name=chat", "error.type=refused", "count=1")
	received.expect(t, "gen_ai.client.inference.duration", "gen_ai.operation.name=chat", "error.type=refused", "count=1")
	received.expect(t, "gen_ai.client.inference.time_to_first_chunk", "count=1")
	received.expect(t, "gen_ai.client.inference.operation.input_tokens", "sum=100", "unit={token}")
	received.expect(t, "gen_ai.client.inference.operation.output_tokens", "sum=10")
	received.expect(t, "gen_ai.client.operation.time_to_first_chunk", "count=1")
	received.expect(t, "gen_ai.client.token.usage", "gen_ai.token.type=input", "sum=100", "unit={token}")
	received.expect(t, "gen_ai.client.token.usage", "gen_ai.token.type=output", "sum=10")
	received.expect(t, "gen_ai.execute_tool.duration", "gen_ai.tool.name=remote_get_time", "count=1")
	received.expect(t, "agenthost.hook.duration", "agenthost.plugin.name=printer", "agenthost.hook.name=stream_event")
	for _, span := range received.spans {
		if hex.EncodeToString(span.TraceId) != traceID || strings.HasPrefix(span.Name, "stream_event") {
			t.Errorf("the span %s is of the trace %x", span.Name, span.TraceId)
		}
	}
	if all := received.bodies.String(); strings.Contains(all, "PRIVATE") || strings.Contains(all, "unknown_service") {
		t.Errorf("the collector got %q", all)
	}
}

func TestChatReportsEachTurn(t *testing.T) {
	received := &collector{}
	model := modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Text: "One."}, modeltest.Reply{Text: "Two."})
	command := agenttest.Command(t, agenttest.Project(t, model, ""), "chat")
	command.Env, command.Stdin = append(command.Env, serve(t, received)), strings.NewReader("First.\nSecond.\n")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	received.expect(t, "invoke_agent default > chat "+model.Model(), "gen_ai.provider.name=anthropic")
	received.expect(t, "gen_ai.invoke_agent.duration", "count=2")
}

func TestServeContinuesTheCallersTrace(t *testing.T) {
	received := &collector{}
	dir := agenttest.Project(t, modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "Hello."}), "")
	command := agenttest.Command(t, dir, "serve", "--addr", "127.0.0.1:0")
	command.Env = append(command.Env, serve(t, received))
	stderr, err := command.StderrPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	address := ""
	for log := bufio.NewScanner(stderr); address == "" && log.Scan(); {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(log.Text())
	}

	request, _ := http.NewRequest(http.MethodPost, address+"/v1/sessions/s1/turns", strings.NewReader(`{"prompt": "Hello?"}`))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Traceparent": {traceParent}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(response.Body.Close(), command.Process.Signal(syscall.SIGTERM), command.Wait()); err != nil {
		t.Fatal(err)
	}
	received.expect(t, "gen_ai.invoke_agent.duration", "count=1")
	if len(received.spans) != 2 || hex.EncodeToString(received.spans[0].TraceId) != traceID {
		t.Errorf("the collector got %v", received.spans)
	}
}

func TestVariables(t *testing.T) {
	both := []string{"/v1/metrics", "/v1/traces"}
	for _, c := range []struct {
		env     string
		paths   []string
		warning string
	}{
		{"OTEL_SDK_DISABLED=true", nil, ""},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=", nil, ""},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=URL/", both, ""},
		{"OTEL_EXPORTER_OTLP_ENDPOINT= OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=URL/own", []string{"/own"}, ""},
		{"OTEL_TRACES_EXPORTER=none", both[:1], ""},
		{"OTEL_TRACES_SAMPLER=always_off", both[:1], ""},
		{"OTEL_METRICS_EXPORTER=prometheus", both[1:], `OTEL_METRICS_EXPORTER is "prometheus"`},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", nil, "set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=nonsense", nil, "is not a URL"},
	} {
		received := &collector{}
		endpoint := serve(t, received)
		_, address, _ := strings.Cut(endpoint, "=")
		stderr := sayHello(t, strings.Fields(endpoint+" "+strings.ReplaceAll(c.env, "URL", address))...)
		if slices.Sort(received.paths); !slices.Equal(received.paths, c.paths) || !strings.Contains(stderr, c.warning) || strings.Count(stderr, "\n") != min(len(c.warning), 1) {
			t.Errorf("with %s, the collector got %q, and the user %q", c.env, received.paths, stderr)
		}
	}
}

func TestACollectorWithTLSAndAKey(t *testing.T) {
	received := &collector{}
	server := httptest.NewTLSServer(received)
	defer server.Close()
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	agenttest.Write(t, certificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	stderr := sayHello(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_CERTIFICATE="+certificate, "OTEL_SERVICE_NAME=help-desk",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20a+b==, x-team=7", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
	if stderr != "" || strings.Count(received.bodies.String(), "help-desk") != 2 {
		t.Errorf("the collector got %q, and the user %q", received.paths, stderr)
	}
	for _, header := range received.headers {
		if header.Get("Authorization") != "Basic a+b==" || header.Get("X-Team") != "7" || header.Get("Content-Encoding") != "gzip" {
			t.Errorf("the headers were %q", header)
		}
	}
}

func TestABusyCollectorIsAskedAgain(t *testing.T) {
	received := &collector{busy: 1}
	sayHello(t, serve(t, received), "OTEL_METRICS_EXPORTER=none")
	received.expect(t, "invoke_agent default")
}

func TestASilentCollectorCostsAWarning(t *testing.T) {
	silent := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	if stderr := sayHello(t, silent); stderr != "warning: telemetry: the collector did not take the data in time\n" {
		t.Errorf("the user got %q", stderr)
	}
}
