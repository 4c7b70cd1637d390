package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// builder returns a function that builds a body of one-word messages, and says
// how many it had to encode.
func builder(t *testing.T) func(conversation, opening string, words ...string) (string, int) {
	encoded := 0
	bodies := Bodies{Hashed: true, Encode: func(m *pluginapi.Message, last bool) ([]byte, error) {
		if encoded++; last {
			return []byte(m.Content[0].Text + "!"), nil
		}
		return []byte(m.Content[0].Text), nil
	}}
	return func(conversation, opening string, words ...string) (string, int) {
		req := &model.Request{Conversation: conversation}
		for _, word := range words {
			req.Messages = append(req.Messages, pluginapi.Message{Content: []pluginapi.Block{pluginapi.Text(word)}})
		}
		encoded = 0
		body, sum, err := bodies.Build(req, []byte(opening), []byte("{rest}"))
		if want := sha256.Sum256(body); err != nil || !slices.Equal(sum, want[:]) {
			t.Fatalf("hash %x, error %v", sum, err)
		}
		return string(body), encoded
	}
}

func TestOnlyNewMessagesAreEncoded(t *testing.T) {
	build := builder(t)
	for _, c := range []struct {
		conversation, opening, words, want string
		encoded                            int
	}{
		{"one", "", "a b c", "a,b,c!", 3},
		{"two", "", "x y", "x,y!", 2},
		{"one", "", "a b c d e", "a,b,c,d,e!", 3},
		{"one", "", "a b c d e", "a,b,c,d,e!", 1},
		{"one", "", "a b edited d e", "a,b,edited,d,e!", 3},
		{"one", "", "a b", "a,b!", 1},
		{"one", "system", "a b", "system,a,b!", 2},
		{"one", "system", "b", "system,b!", 1},
	} {
		body, encoded := build(c.conversation, c.opening, strings.Fields(c.words)...)
		if body != `{"messages":[`+c.want+`],rest}` || encoded != c.encoded {
			t.Errorf("%+v: got %s after encoding %d", c, body, encoded)
		}
	}
}

func TestRememberedBodiesAreBounded(t *testing.T) {
	build := builder(t)
	for i := range keptConversations + 1 {
		build(strconv.Itoa(i), "", "a", "b")
	}
	_, newest := build(strconv.Itoa(keptConversations), "", "a", "b")
	_, oldest := build("0", "", "a", "b")
	huge := strings.Repeat("x", keptBytes)
	build("huge", "", huge, "b")
	_, tooLarge := build("huge", "", "a", "b")
	_, neighbour := build("0", "", "a", "b")
	if got := fmt.Sprint(newest, oldest, tooLarge, neighbour); got != "1 2 2 1" {
		t.Errorf("encoded %s", got)
	}
}

func TestUnreachable(t *testing.T) {
	dial := func(ip string, cause error) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip), Port: 80}, Err: cause}
	}
	refused := errors.New("connection refused")
	for err, want := range map[error]model.ErrorKind{
		dial("::1", refused):                          model.Fatal,
		dial("192.168.1.5", refused):                  model.Fatal,
		dial("192.168.1.5", os.ErrDeadlineExceeded):   model.Transient,
		dial("203.0.113.1", refused):                  model.Transient,
		&net.DNSError{Name: "a", IsNotFound: true}:    model.Fatal,
		&net.DNSError{Name: "a", IsTemporary: true}:   model.Transient,
		fmt.Errorf("tls: %w", http.ErrSchemeMismatch): model.Fatal,
	} {
		if got := Unreachable(err, "start it"); got.Kind != want {
			t.Errorf("%v: kind %d, want %d", err, got.Kind, want)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "1.5": 1500 * time.Millisecond, "1e99": 1e9 * time.Second,
		"Mon, 01 Jan 2001 00:00:00 GMT": time.Millisecond,
	} {
		if got := RetryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("%q: %s, want %s", value, got, want)
		}
	}
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	half := strings.Repeat("x", maxEvent/2+1)
	for _, stream := range []string{"data: " + half + half, "data: " + half + "\ndata: " + half} {
		_, err := readEvents(strings.NewReader(stream), func() {}, nil)
		if err == nil || !strings.Contains(err.Error(), "32 MiB") {
			t.Error(err)
		}
	}
}

// Events do not depend on how the network divides the stream.
func FuzzReadEvents(f *testing.F) {
	f.Add("\ufeff: hi\r\n\r\nevent: a\ndata: 1\ndata:2\n\nstray\ndata: [DONE]")
	f.Fuzz(func(t *testing.T, stream string) {
		var whole, bytewise []string
		into := func(events *[]string) func([]byte) (bool, error) {
			return func(data []byte) (bool, error) {
				*events = append(*events, string(data))
				return false, nil
			}
		}
		stray, err := readEvents(strings.NewReader(stream), func() {}, into(&whole))
		_, err2 := readEvents(iotest.OneByteReader(strings.NewReader(stream)), func() {}, into(&bytewise))
		if err != nil || err2 != nil || !slices.Equal(whole, bytewise) || slices.Contains(whole, "") || len(stray) > 0 && len(whole) > 0 {
			t.Fatalf("%q, %q, stray %q: %v, %v", whole, bytewise, stray, err, err2)
		}
	})
}
