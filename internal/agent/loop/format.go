package loop

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/schema"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxCorrections = 3

// Format is a JSON Schema that the answer must fit. It is asked for in words
// and checked here, because providers' own modes each take only part of JSON
// Schema, and some do not go together with tools or reasoning.
type Format struct {
	text   string
	schema *schema.Schema
}

// NewFormat checks a schema.
func NewFormat(raw json.RawMessage) (*Format, error) {
	compiled, err := schema.Compile(raw)
	if err != nil {
		return nil, err
	}
	text, err := compacted(string(raw))
	return &Format{text: string(text), schema: compiled}, err
}

func (f *Format) addTo(instruction string) string {
	if f == nil {
		return instruction
	}
	return strings.TrimLeft(instruction+"\n\nGive your final answer as one JSON value that fits this JSON Schema, with no other text:\n"+f.text, "\n")
}

func (f *Format) check(value json.RawMessage) error {
	// Small models repeat the schema, which fits itself if it requires no key.
	if string(value) == f.text && strings.HasPrefix(f.text, `{"`) {
		return errors.New("it repeats the schema, in place of a value")
	}
	return f.schema.Validate(value)
}

// acceptAnswer takes the newest reply as the answer, or tells the model why it
// does not fit.
func (t *loop) acceptAnswer() (accepted bool, err error) {
	if t.Format == nil {
		return true, nil
	}
	value, err := jsonIn(t.Text)
	if err == nil {
		err = t.Format.check(value)
	}
	if err == nil {
		t.Text, t.Output = string(value), value
		return true, nil
	}
	if t.misfits++; t.misfits > maxCorrections {
		return false, fmt.Errorf("the answer did not fit the schema in %d tries: %w", t.misfits, err)
	}
	correction := fmt.Sprintf("That answer does not fit the schema: %v\nAnswer again, with the JSON alone.", err)
	_, err = t.add(api.User, []api.Block{api.Text(correction)}, nil)
	return false, err
}

// jsonIn finds the value in an answer, also inside a code fence or at the end of a sentence.
func jsonIn(text string) (json.RawMessage, error) {
	if json.Valid([]byte(text)) { // a tag here is inside a string
		return compacted(text)
	}
	text = afterThinking(text)
	candidates := []string{text}
	if _, fenced, found := strings.Cut(text, "```"); found {
		fenced, _, _ = strings.Cut(strings.TrimPrefix(fenced, "json"), "```")
		candidates = append(candidates, fenced)
	}
	if first, last := strings.IndexAny(text, "{["), strings.LastIndexAny(text, "}]"); first >= 0 && last > first && !goesOn(text[last+1:]) {
		candidates = append(candidates, text[first:last+1])
	}
	for _, candidate := range candidates {
		if value, err := compacted(candidate); err == nil {
			return value, nil
		}
	}
	return nil, errors.New("it is not JSON")
}

// goesOn reports whether a value stands in mid-sentence, where it may be an example or a refusal.
func goesOn(after string) bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, " ,;`"))
	return unicode.IsLower(next)
}

func compacted(text string) (json.RawMessage, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return compact.Bytes(), err
}

// afterThinking drops the reasoning that open models write into their answer.
// Its opening tag is missing where the chat template wrote it, and its closing
// tag where the model never got to an answer.
func afterThinking(text string) string {
	for _, tags := range [][2]string{{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<reasoning>", "</reasoning>"}, {"[THINK]", "[/THINK]"}} {
		for end := indexOutsideStrings(text, tags[1]); end >= 0; end = indexOutsideStrings(text, tags[1]) {
			text = text[end+len(tags[1]):]
		}
		if start := indexOutsideStrings(text, tags[0]); start >= 0 {
			text = text[:start]
		}
	}
	return text
}

// indexOutsideStrings passes over a tag that is quoted in a JSON object or array.
func indexOutsideStrings(text, tag string) int {
	if !strings.Contains(text, tag) {
		return -1
	}
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], tag) {
			return i
		}
		if text[i] == '{' || text[i] == '[' {
			decoder := json.NewDecoder(strings.NewReader(text[i:]))
			if decoder.Decode(new(json.RawMessage)) == nil {
				i += int(decoder.InputOffset()) - 1
			}
		}
	}
	return -1
}
