package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"hash"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	// What a Bodies remembers: past either, the longest unused conversation goes.
	keptConversations = 64
	keptBytes         = 16 << 20
)

// Bodies builds request bodies. A call mostly repeats the one before it, so
// each conversation's messages are kept encoded, and only new ones cost time.
type Bodies struct {
	// Field names the array of messages, if that is not "messages".
	Field string
	// Encode returns a message as one or more elements of the messages array.
	// The last message is where a cache point goes.
	Encode func(m *pluginapi.Message, last bool) ([]byte, error)
	// Hashed asks for each body's SHA-256, which is resumed in the same way.
	Hashed bool

	mu   sync.Mutex
	kept []*transcript // the most recently used is last
}

// A transcript is the start of a conversation's latest body.
type transcript struct {
	conversation string
	opening      []byte
	messages     []pluginapi.Message
	ends         []int // in encoded, of the opening and of each message
	encoded      []byte
	hash         hash.Hash
	hashed       int
}

// Build returns the JSON object fields, which is not empty, with a messages
// array added: opening, if any, and then the messages of a legal request.
func (b *Bodies) Build(req *model.Request, opening, fields []byte) (body, sum []byte, err error) {
	t := b.take(req.Conversation, opening)
	defer b.keep(t)
	old := req.Messages[:len(req.Messages)-1]
	same := 0
	for same < min(len(old), len(t.messages)) && sameMessage(&old[same], &t.messages[same]) {
		same++
	}
	t.truncate(same)
	for i := same; i < len(old); i++ {
		encoded, err := b.Encode(&old[i], false)
		if err != nil {
			return nil, nil, CannotEncode(err)
		}
		t.encoded = append(append(t.encoded, encoded...), ',')
		t.ends = append(t.ends, len(t.encoded))
		t.messages = append(t.messages, pluginapi.Message{Role: old[i].Role, Content: cloneBlocks(old[i].Content)})
	}
	last, err := b.Encode(&req.Messages[len(old)], true)
	if err != nil {
		return nil, nil, CannotEncode(err)
	}
	body = bytes.Join([][]byte{t.encoded, last, []byte("],"), fields[1:]}, nil)
	if b.Hashed {
		sum = t.sum(body)
	}
	return body, sum, nil
}

// CannotEncode is the error for a request that has no JSON form.
func CannotEncode(err error) error {
	return Errorf(model.Fatal, "cannot encode the request: %w", err)
}

// take removes a transcript while it is in use, so that concurrent calls never share one.
func (b *Bodies) take(conversation string, opening []byte) *transcript {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.kept, func(t *transcript) bool { return t.conversation == conversation }); i >= 0 {
		t := b.kept[i]
		b.kept = slices.Delete(b.kept, i, i+1)
		if bytes.Equal(t.opening, opening) {
			return t
		}
	}
	t := &transcript{conversation: conversation, opening: opening, encoded: append([]byte(`{"`+cmp.Or(b.Field, "messages")+`":[`), opening...)}
	if len(opening) > 0 {
		t.encoded = append(t.encoded, ',')
	}
	t.ends = []int{len(t.encoded)}
	return t
}

func (b *Bodies) keep(t *transcript) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cap(t.encoded) <= keptBytes {
		b.kept = append(b.kept, t)
	}
	size := 0
	for i, kept := range slices.Backward(b.kept) {
		if size += cap(kept.encoded); size > keptBytes || len(b.kept)-i > keptConversations {
			b.kept = slices.Delete(b.kept, 0, i+1)
			return
		}
	}
}

func (t *transcript) truncate(messages int) {
	t.messages, t.ends = slices.Delete(t.messages, messages, len(t.messages)), t.ends[:messages+1]
	t.encoded = t.encoded[:t.ends[messages]]
	if t.hashed > len(t.encoded) {
		t.hash, t.hashed = nil, 0
	}
}

// sum hashes a body that starts with t.encoded.
func (t *transcript) sum(body []byte) []byte {
	if t.hash == nil {
		t.hash = sha256.New()
	}
	t.hash.Write(t.encoded[t.hashed:])
	t.hashed = len(t.encoded)
	if cloner, ok := t.hash.(hash.Cloner); ok {
		if whole, err := cloner.Clone(); err == nil {
			whole.Write(body[t.hashed:])
			return whole.Sum(nil)
		}
	}
	whole := sha256.Sum256(body) // some FIPS builds cannot clone a hash
	return whole[:]
}

// cloneBlocks shares bodies, which are never written to.
func cloneBlocks(blocks []pluginapi.Block) []pluginapi.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Content = cloneBlocks(blocks[i].Content)
	}
	return blocks
}

// sameMessage is fast for bodies that share their memory, as old ones do.
func sameMessage(a, b *pluginapi.Message) bool {
	return a.Role == b.Role && sameBlocks(a.Content, b.Content)
}

func sameBlocks(as, bs []pluginapi.Block) bool {
	if len(as) != len(bs) {
		return false
	}
	for i := range as {
		a, b := &as[i], &bs[i]
		if a.Type != b.Type || a.ID != b.ID || a.Name != b.Name || a.Format != b.Format || a.IsError != b.IsError || a.Text != b.Text ||
			!bytes.Equal(a.JSON, b.JSON) || !bytes.Equal(a.Data, b.Data) || !sameOrigin(a.Origin, b.Origin) || !sameBlocks(a.Content, b.Content) {
			return false
		}
	}
	return true
}

func sameOrigin(a, b *pluginapi.Origin) bool {
	return a == b || a != nil && b != nil && a.Signature == b.Signature && bytes.Equal(a.Extra, b.Extra)
}
