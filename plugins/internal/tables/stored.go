package tables

import (
	"encoding/json"
	"hash/crc64"
	"strconv"
	"strings"
	"unsafe"

	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

// Note is kept with an artifact, so that its tables have the names that the model
// was told, and can be found without reading it.
type Note struct {
	// Tables maps the name that Read gives a table to its name in the session.
	// It is nil if nobody has looked for any.
	Tables map[string]string `json:"tables"`
	Digest string            `json:"digest,omitempty"`
	// Encoding is what the text was read as, before it was stored as UTF-8.
	Encoding string `json:"encoding,omitempty"`
}

// NoteOf returns the zero Note for an artifact that has none of ours.
func NoteOf(artifact pluginapi.ArtifactInfo) (note Note) {
	if json.Unmarshal([]byte(artifact.Note), &note) != nil {
		return Note{}
	}
	return note
}

func (n Note) String() string {
	encoded, _ := json.Marshal(n) // it holds only strings
	return string(encoded)
}

// Registry names the tables that come into a session.
type Registry struct {
	taken    Names
	byDigest map[string]map[string]string
}

// NewRegistry learns the names that the session's tables have.
func NewRegistry(c *pluginapi.Call) (*Registry, error) {
	artifacts, err := c.ListArtifacts()
	r := &Registry{taken: Names{}, byDigest: map[string]map[string]string{}}
	for _, artifact := range artifacts {
		note := NoteOf(artifact)
		r.byDigest[note.Digest] = note.Tables
		for _, name := range note.Tables {
			r.taken[fold(name)] = true
		}
	}
	return r, err
}

// Register renames the tables of some content whose names are taken by other
// content, and returns its note. A name never changes its meaning.
func (r *Registry) Register(set Set, content []byte) Note {
	sum := crc64.Checksum(content, crc64.MakeTable(crc64.ECMA))
	note := Note{Tables: map[string]string{}, Digest: strconv.FormatUint(sum, 16)}
	for _, t := range set.Tables {
		name, known := r.byDigest[note.Digest][t.Name]
		if !known {
			name = r.taken.Take(t.Name)
		}
		note.Tables[t.Name], t.Name = name, name
	}
	r.byDigest[note.Digest] = note.Tables
	return note
}

// Encodings finds the host's notes on how blocks were read, and returns their names by
// the handle of the block before, and the content without them.
func Encodings(c *pluginapi.Call, content []pluginapi.Block) (byHandle map[int]string, others, notes []pluginapi.Block) {
	const longestNote = 100
	byHandle = map[int]string{}
	for i, b := range content {
		if i > 0 && b.Type == pluginapi.TextBlock && b.Size < longestNote {
			if text, _ := c.Text(content[i : i+1]); textenc.Noted(text) != "" { // one that cannot be read is no note
				byHandle[content[i-1].Handle], notes = textenc.Noted(text), append(notes, b)
				continue
			}
		}
		others = append(others, b)
	}
	return byHandle, others, notes
}

// Decode makes text of a file or an artifact, which may be gzipped, and takes over
// its bytes. The label is the encoding to read it as, if it is not Unicode. Text
// that was stored after being read as readAs is read again.
func Decode(data []byte, readAs, label string) (text string, used textenc.Encoding, err error) {
	if data, err = gunzip.IfPacked(data, MaxBytes); err != nil {
		return "", used, err
	}
	if readAs != "" {
		if used, err = textenc.Named(readAs); err != nil || label == "" {
			return asString(data), used, err
		}
		if data, err = used.Undo(asString(data)); err != nil {
			return "", used, err
		}
	} else if !strings.HasPrefix(strings.ToLower(label), "utf-16") && textenc.IsUTF8(data) {
		label = ""
	}
	data, used, err = textenc.Read(data, label)
	return asString(data), used, err
}

// asString spares a copy, which would double the memory.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// QuestionLast moves the text that was typed from before a prompt's outlines to after
// them. With the question first, a small model leaves half of it out of its query.
func QuestionLast(c *pluginapi.Call, prompt []pluginapi.Block) []pluginapi.Block {
	const longest = 2000
	if len(prompt) == 0 || prompt[0].Type != pluginapi.TextBlock || prompt[0].Handle == 0 || prompt[0].Size > longest {
		return prompt
	}
	if text, err := c.Text(prompt[:1]); err != nil || strings.Contains(text, AdviceInPrompt) { // another plugin has moved it
		return prompt
	}
	return append(prompt[1:], prompt[0])
}

// Advice is that for the hook of a call.
func Advice(c *pluginapi.Call) string {
	if c.Hook == pluginapi.BeforeInvocation {
		return AdviceInPrompt
	}
	return AdviceInResult
}
