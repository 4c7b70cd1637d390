package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// named makes a reply of events, given as names and data in turn.
func named(pairs ...string) reply {
	var r reply
	for i := 0; i < len(pairs); i += 2 {
		r.Events = append(r.Events, modeltest.Event{Name: pairs[i], Data: pairs[i+1]})
	}
	return r
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBedrockStream(t *testing.T) {
	r := newRig(t, claude, named(
		"messageStart", `{"role":"assistant"}`,
		"newKindOfEvent", `{"x":1}`,
		"contentBlockDelta", `{"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"only-signed"}}}`,
		"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"reasoningContent":{"redactedContent":"AP8="}}}`,
		"contentBlockDelta", `{"contentBlockIndex":2,"delta":{"newKindOfDelta":{}}}`,
		"contentBlockStart", `{"contentBlockIndex":3,"start":{"toolUse":{"toolUseId":"a","name":"lookup"}}}`,
		"contentBlockStart", `{"contentBlockIndex":4,"start":{"toolUse":{"toolUseId":"b","name":"clock"}}}`,
		"contentBlockDelta", `{"contentBlockIndex":3,"delta":{"toolUse":{"input":"{\"n\""}}}`,
		"contentBlockDelta", `{"contentBlockIndex":4,"delta":{"toolUse":{"input":" "}}}`,
		"contentBlockDelta", `{"contentBlockIndex":3,"delta":{"toolUse":{"input":":1}"}}}`,
		"messageStop", `{"stopReason":"tool_use"}`,
	), reply{Text: "ok", Stop: pluginapi.StopSequence})
	got := r.ask()
	equal(t, "calls", got.Content[2:], []block{call("a", "lookup", `{"n":1}`), call("b", "clock", "{}")})
	if got.Usage.InputTokens == 0 || got.Usage.OutputTokens == 0 {
		t.Errorf("usage that never came is not estimated: %+v", got.Usage)
	}
	equal(t, "stop", r.ask(stored(t, append(request().Messages, answer(got)...))...).StopReason, pluginapi.StopSequence)
	contains(t, r.field("messages"), `"signature":"only-signed"`, `"text":""`, `"redactedContent":"AP8="`)
}

func TestBedrockExceptions(t *testing.T) {
	cfg := claude
	cfg.MaxAttempts = 1
	for _, c := range []struct {
		status      int
		name, words string
		kind        model.ErrorKind
		want        string
	}{
		{408, "ModelTimeoutException", "slow", model.Transient, "slow"},
		{424, "ModelErrorException", "odd", model.Transient, "odd"},
		{429, "ModelNotReadyException", "cold", model.Transient, "cold"},
		{400, "ServiceQuotaExceededException", "quota", model.Throttled, "quota"},
		{500, "InternalServerException", "prompt is too long", model.Transient, "Bedrock"},
		{429, "ThrottlingException", "Too many tokens per day, please wait before trying again.", model.Fatal, "quota is spent"},
		{404, "ResourceNotFoundException", "This Model is marked by provider as Legacy", model.Fatal, "retired"},
		{404, "ResourceNotFoundException", "gone", model.Fatal, "check id and region"},
		{400, "ValidationException", "The provided model identifier is invalid.", model.Fatal, "check id and region"},
		{400, "ValidationException", "with on-demand throughput isn’t supported", model.Fatal, "inference profile"},
		{403, "ExpiredTokenException", "expired", model.Fatal, "aws sso login"},
		{403, "AccessDeniedException", "no", model.Fatal, "access to " + cfg.ID + " in us-east-1"},
	} {
		newRig(t, cfg, reply{Status: c.status, ErrorType: c.name, Message: `{"message":"` + c.words + `"}`}).fail(c.kind, c.want)
	}
	for _, name := range []string{"modelStreamErrorException", "internalServerException", "newKindOfException"} {
		newRig(t, cfg, named("messageStart", `{"role":"assistant"}`, name, `{"message":"broke"}`)).fail(model.Transient, "broke")
	}
}

func TestBedrockCachePoints(t *testing.T) {
	profile := "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
	for _, c := range []struct {
		id                        string
		setting                   *bool
		withSystem, withoutSystem int
	}{
		{claude.ID, nil, 2, 2}, {nova.ID, nil, 2, 2}, {llama.ID, nil, 0, 0}, {"anthropic.claude-3-haiku-20240307-v1:0", nil, 0, 0},
		{claude.ID, new(false), 0, 0}, {profile, nil, 0, 0}, {profile, new(true), 2, 1},
	} {
		r := newRig(t, config.Model{Provider: "bedrock", ID: c.id, PromptCache: c.setting}, reply{}, reply{})
		req := request()
		r.send(req)
		equal(t, c.id, r.seen().CachePoints, c.withSystem)
		req.System, req.Messages = "", append(req.Messages, assistant(text("Hi")), user(text("More")))
		r.send(req)
		equal(t, c.id+" without a system prompt", r.seen().CachePoints, c.withoutSystem)
	}
}

// The payload's hash is resumed from call to call, and AWS would refuse a wrong one.
func TestBedrockSignatureCoversTheBody(t *testing.T) {
	r := scriptedRig(t, claude, func(*modeltest.Request) reply { return reply{} })
	log := []message{user(text("1")), assistant(text("2")), user(text("3")), assistant(text("4")), user(text("5"))}
	for _, messages := range [][]message{log[:1], log[:3], log, log, log[:3], log[2:], log} {
		r.ask(messages...)
		seen := r.seen()
		again, _ := http.NewRequest(http.MethodPost, r.server.URL+"/model/"+strings.ReplaceAll(claude.ID, ":", "%3A")+"/converse-stream", strings.NewReader(string(seen.Raw)))
		for name, values := range seen.Header {
			if strings.Contains(seen.Header.Get("Authorization"), strings.ToLower(name)) {
				again.Header[name] = values
			}
		}
		at, _ := time.Parse("20060102T150405Z", seen.Header.Get("X-Amz-Date"))
		sum := sha256.Sum256(seen.Raw)
		keys := aws.Credentials{AccessKeyID: "test-id", SecretAccessKey: "test-secret"}
		if err := v4.NewSigner().SignHTTP(t.Context(), keys, again, hex.EncodeToString(sum[:]), "bedrock", "us-east-1", at); err != nil {
			t.Fatal(err)
		}
		equal(t, "signature", seen.Header.Get("Authorization"), again.Header.Get("Authorization"))
	}
}

func TestBedrockSettings(t *testing.T) {
	server := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: func(*modeltest.Request) reply { return reply{} }})
	wrong := modeltest.New(t, modeltest.Bedrock).URL
	files := []string{
		"AWS_CONFIG_FILE=" + writeFile(t, "config", "[profile work]\nregion = ap-northeast-1\nendpoint_url = "+server.URL+"\n"),
		"AWS_SHARED_CREDENTIALS_FILE=" + writeFile(t, "credentials", "[work]\naws_access_key_id = work-id\naws_secret_access_key = s\n"),
	}
	for name, c := range map[string]struct {
		cfg         config.Model
		env         []string
		key, region string
	}{
		"base_url and region win": {config.Model{BaseURL: server.URL, Region: "eu-west-1"}, modeltest.AWSEnv(wrong), "test-id", "eu-west-1"},
		"the service's endpoint":  {config.Model{}, append(modeltest.AWSEnv(wrong), "AWS_ENDPOINT_URL_BEDROCK_RUNTIME="+server.URL), "test-id", "us-east-1"},
		"AWS_PROFILE":             {config.Model{}, append([]string{"AWS_PROFILE=work", "AWS_ENDPOINT_URL=" + server.URL}, files...), "work-id", "ap-northeast-1"},
		"profile beats keys":      {config.Model{Profile: "work"}, append(modeltest.AWSEnv(server.URL), files...), "work-id", "us-east-1"},
	} {
		t.Run(name, func(t *testing.T) {
			c.cfg.Provider, c.cfg.ID = claude.Provider, claude.ID
			r := &rig{Client: open(t, c.cfg, c.env...), t: t, server: server}
			r.ask()
			contains(t, r.seen().Header.Get("Authorization"), "Credential="+c.key+"/", "/"+c.region+"/bedrock/")
		})
	}
}

func TestBedrockNamesWhatIsMissing(t *testing.T) {
	server := modeltest.New(t, modeltest.Bedrock)
	for want, c := range map[string]struct {
		cfg   config.Model
		unset []string
	}{
		"no AWS credentials: run `aws configure`": {unset: []string{"AWS_ACCESS_KEY_ID="}},
		"no AWS region":   {unset: []string{"AWS_REGION=", "AWS_DEFAULT_REGION="}},
		"check profile":   {cfg: config.Model{Profile: "typo"}},
		"set BEDROCK_KEY": {cfg: config.Model{APIKeyEnv: "BEDROCK_KEY"}},
	} {
		c.cfg.Provider, c.cfg.ID = claude.Provider, claude.ID
		r := &rig{Client: open(t, c.cfg, append(server.Env(), c.unset...)...), t: t}
		wantFailure(t, r.Check(t.Context()), model.Fatal, want)
		r.fail(model.Fatal, want)
	}
	equal(t, "requests", len(server.Requests()), 0)
}

func TestBedrockAPIKey(t *testing.T) {
	r := newRig(t, claude, reply{Text: "ok"})
	secure := httptest.NewUnstartedServer(r.server)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()
	bundle := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	r.Client = open(t, claude, append(modeltest.AWSEnv(secure.URL), "AWS_BEARER_TOKEN_BEDROCK=token", "AWS_CA_BUNDLE="+bundle)...)
	r.ask()
	equal(t, "header", r.seen().Header.Get("Authorization"), "Bearer token")

	r.Client = open(t, claude, append(r.server.Env(), "AWS_BEARER_TOKEN_BEDROCK=token")...)
	r.fail(model.Fatal, "requires HTTPS")
}
