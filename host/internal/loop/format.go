package loop

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/host/internal/schema"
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
	var compact bytes.Buffer
	err = json.Compact(&compact, raw)
	return &Format{text: compact.String(), schema: compiled}, err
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
func (t *turn) acceptAnswer() (accepted bool, err error) {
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

// jsonIn finds the value in an answer, also inside a code fence or a sentence.
func jsonIn(text string) (json.RawMessage, error) {
	candidates := []string{text}
	if _, fenced, found := strings.Cut(text, "```"); found {
		fenced, _, _ = strings.Cut(strings.TrimPrefix(fenced, "json"), "```")
		candidates = append(candidates, fenced)
	}
	if first, last := strings.IndexAny(text, "{["), strings.LastIndexAny(text, "}]"); first >= 0 && last > first {
		candidates = append(candidates, text[first:last+1])
	}
	for _, candidate := range candidates {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(candidate)) == nil {
			return compact.Bytes(), nil
		}
	}
	return nil, errors.New("it is not JSON")
}
