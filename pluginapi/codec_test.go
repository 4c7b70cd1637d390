package pluginapi

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// Whatever the host can send, the guest reads as encoding/json would.
func FuzzDecodeCall(f *testing.F) {
	f.Add(`{"hook":"stream_event","config":{"a":[1,{"b":"}"}]},"private":{"turn":{"open":"x","a\"b":null},"session":{"n":1}},"event":{"type":"text","cycle":2,"text":"東京, \"a\"\n\\"}}`)
	f.Add(`{"hook":"tool","tool":{"id":"1","name":"n:","plugin":"p","input":{"a":"]"}},"request":{"cycle":1,"messages":2,"tokens":3,"context_tokens":4,"fill":1e-7,"task_id":-5,"tools":["a"]}}`)
	f.Add(`{"hook":"after_tool","result":{"type":"tool_result","content":[{"type":"text","handle":1}]},"answers":[{"answered":true}],"retries":2,"event":{"type":"","tool":{},"usage":{"input_tokens":1}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var call, want, got Call
		if json.Unmarshal([]byte(text), &call) != nil {
			return
		}
		sent, err := jsonline.Marshal(call)
		if err != nil || json.Unmarshal(sent, &want) != nil {
			return
		}
		if err := got.decode(sent); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v", sent, got, err, want)
		}
	})
}

// Whatever a guest replies, the host reads as if encoding/json had written it.
func FuzzEncodeReply(f *testing.F) {
	f.Add(`{"decision":"continue"}`, "")
	f.Add(`{"decision":"continue","private":{"turn":{"a":1,"b\n":null}},"content":[{"type":"text","text":"\"東京\"\t\\"}]}`, "\x1b[0m\xff")
	f.Add(`{"decision":"deny","reason":"no","private":{"session":{"a":{}}},"content":[{"type":"text","handle":1}],"tools":[]}`, "a")
	f.Fuzz(func(t *testing.T, text, stdout string) {
		var reply Reply
		if json.Unmarshal([]byte(text), &reply) != nil {
			return
		}
		reply.Stdout = stdout
		read := func(sent []byte, err error) string {
			var received Reply
			if err == nil {
				err = json.Unmarshal(sent, &received)
			}
			if err != nil {
				t.Fatalf("%s: %v", sent, err)
			}
			if len(received.Private.Turn)+len(received.Private.Session) == 0 {
				received.Private = Private{}
			}
			return string(mustMarshal(received))
		}
		if got, want := read(reply.encode()), read(jsonline.Marshal(reply)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}
