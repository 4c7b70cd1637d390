package openai

import (
	"encoding/json"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestResponsesIsTheDefaultAtOpenAIAlone(t *testing.T) {
	for _, c := range []struct {
		cfg  config.Model
		want string
	}{
		{config.Model{}, vendorURL + responsesPath},
		{config.Model{BaseURL: vendorURL + "/", Extra: json.RawMessage(`{"top_p":1}`)}, vendorURL + responsesPath},
		{config.Model{API: "chat"}, vendorURL + chatPath},
		{config.Model{MaxTokensField: "max_tokens"}, vendorURL + chatPath},
		{config.Model{Extra: json.RawMessage(`{"seed":1}`)}, vendorURL + chatPath},
		{config.Model{BaseURL: "http://127.0.0.1/v1"}, "http://127.0.0.1/v1" + chatPath},
		{config.Model{BaseURL: "http://127.0.0.1/v1/responses"}, "http://127.0.0.1/v1" + responsesPath},
	} {
		protocol, err := New(wire.Setup{Model: c.cfg, Getenv: modeltest.Lookup([]string{"OPENAI_API_KEY=k"})})
		var got string
		switch m := protocol.(type) {
		case *chat:
			got = m.endpoint.URL
		case *responses:
			got = m.endpoint.URL
		}
		if got != c.want {
			t.Errorf("%+v goes to %q, %v", c.cfg, got, err)
		}
	}
}
