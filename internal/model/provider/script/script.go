package script

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// Script is a wire.Protocol.
type Script struct {
	path    string
	repeat  bool
	replies []reply

	// digest tells a bookmark of this script from one of another.
	digest string
	// parts lists, by agent, the indexes of its replies.
	parts map[string][]int

	mu     sync.Mutex
	places map[string]model.Bookmark
}

var instance = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\d+\]`) })

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{([\w-]+)\}\}`) })

// Target leaves results as the tools gave them, for scripts to look at.
func (s *Script) Target() legal.Target {
	return legal.Target{ErrorStatus: true, Traits: catalog.MediaInResults, Documents: legal.AllDocuments()}
}

// Stream plays the conversation's next reply. It reports no usage, which the
// caller then estimates.
func (s *Script) Stream(ctx context.Context, req *legal.Result, out *wire.Reply) error {
	number, values, err := s.advance(&req.Request)
	if err != nil {
		return err
	}
	r := &s.replies[number-1]
	if r.delay > 0 {
		select {
		case <-time.After(r.delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for _, piece := range pieces(substitute(r.Reasoning, values, false)) {
		out.Reasoning(0, piece)
	}
	for _, piece := range pieces(substitute(r.Text, values, false)) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		out.Text(0, piece)
	}
	if r.Error != "" {
		failure := wire.Errorf(r.kind, "%s: reply %d is a scripted error (%s)", s.path, number, r.Error)
		failure.RetryAfter = 10 * time.Millisecond // a test should not wait out a real backoff
		return failure
	}
	for i, c := range r.Tools {
		out.Call(i, "", c.Name).Append(substitute(string(c.Input), values, true))
	}
	out.Stop(cmp.Or(r.StopReason, string(pluginapi.StopEndTurn)))
	return nil
}

// advance uses up a reply, if the request is what it expects. It returns the
// reply's number, from 1, and the values for its placeholders.
func (s *Script) advance(req *model.Request) (int, map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := s.digest + " " + req.Conversation
	at := req.Bookmarks.Sync(key, s.places[req.Conversation])
	part := s.partOf(req.Speaker)
	replies, newest := s.parts[part], newestText(req)
	if at.Next[part] >= len(replies) {
		if !s.repeat || replies == nil {
			whose := ""
			if part != "" {
				whose = " for " + part
			}
			return 0, nil, wire.Errorf(model.Fatal, "%s has run out of replies%s after %d: add a [[reply]], or put repeat = true at the top; the newest message is %s", s.path, whose, len(replies), excerpt(newest))
		}
		at.Next[part] = 0
	}
	number := replies[at.Next[part]] + 1
	if err := s.replies[number-1].match(req.System, newest, at.Captured); err != nil {
		return 0, nil, wire.Errorf(model.Fatal, "%s: reply %d: %w", s.path, number, err)
	}
	at.Next[part]++
	if at.Conversation, at.Played = req.Conversation, at.Played+1; !s.repeat {
		at.Unused = len(s.replies) - at.Played
	}
	s.places[req.Conversation] = req.Bookmarks.Sync(key, at)
	values := maps.Clone(at.Captured)
	values["result"], values["system"], values["braces"] = newest, req.System, "{{"
	return number, values, nil
}

// partOf finds whose replies a speaker gets: its own, its step's, or those that name nobody.
func (s *Script) partOf(speaker string) string {
	if s.parts[speaker] == nil {
		speaker = instance().ReplaceAllString(speaker, "")
	}
	if s.parts[speaker] == nil {
		return ""
	}
	return speaker
}

func newestText(req *model.Request) string {
	return strings.Join(texts(req.Messages[len(req.Messages)-1].Content), "\n")
}

func (r *reply) match(system, newest string, captured map[string]string) error {
	for _, want := range r.Expect {
		if want = substitute(want, captured, false); !strings.Contains(newest, want) {
			return fmt.Errorf("expected %q in the newest message, which is %s", want, excerpt(newest))
		}
	}
	for _, unwanted := range r.Reject {
		if unwanted = substitute(unwanted, captured, false); strings.Contains(newest, unwanted) {
			return fmt.Errorf("rejected %q in the newest message, which is %s", unwanted, excerpt(newest))
		}
	}
	for _, want := range r.ExpectSystem {
		if want = substitute(want, captured, false); !strings.Contains(system, want) {
			return fmt.Errorf("expected %q in the system prompt, which is %s", want, excerpt(system))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.patterns)) {
		groups := r.patterns[name].FindStringSubmatch(newest)
		if groups == nil {
			return fmt.Errorf("capture %q: '%s' matches nothing in the newest message, which is %s", name, r.patterns[name], excerpt(newest))
		}
		captured[name] = groups[1]
	}
	return nil
}

func texts(blocks []pluginapi.Block) []string {
	var found []string
	for _, b := range blocks {
		switch b.Type {
		case pluginapi.ToolResultBlock:
			found = append(found, texts(b.Content)...)
		case pluginapi.ImageBlock:
			found = append(found, fmt.Sprintf("[image: %s, %d bytes]", b.Format, len(b.Data)))
		case pluginapi.DocumentBlock:
			found = append(found, fmt.Sprintf("[document %s: %s, %d bytes]", b.Name, b.Format, len(b.Data)))
		default:
			found = append(found, cmp.Or(b.Text, string(b.JSON)))
		}
	}
	return found
}

func excerpt(text string) string {
	const most = 1000
	if len(text) > most {
		return fmt.Sprintf("%q… (%d bytes)", strings.ToValidUTF8(text[:most], ""), len(text))
	}
	return fmt.Sprintf("%q", text)
}

// substitute fills in the placeholders that have values, and leaves others as
// written. Inside a JSON string, a value is escaped to stay inside it.
func substitute(template string, values map[string]string, isJSON bool) string {
	if !strings.Contains(template, "{{") {
		return template
	}
	var out strings.Builder
	done := 0
	for _, at := range placeholder().FindAllStringSubmatchIndex(template, -1) {
		value, ok := values[template[at[2]:at[3]]]
		if !ok {
			continue
		}
		if isJSON && endsInsideString(template[:at[0]]) {
			quoted, _ := jsonline.Marshal(value) // a string always encodes
			value = string(quoted[1 : len(quoted)-1])
		}
		out.WriteString(template[done:at[0]])
		out.WriteString(value)
		done = at[1]
	}
	return out.String() + template[done:]
}

func endsInsideString(text string) bool {
	unescaped := strings.NewReplacer(`\\`, "", `\"`, "").Replace(text)
	return strings.Count(unescaped, `"`)%2 == 1
}

// pieces splits text between words, into a few deltas however long it is.
func pieces(text string) []string {
	var found []string
	for least := len(text) / 8; text != ""; {
		end := len(text)
		if least < end {
			if space := strings.IndexAny(text[least:], " \n"); space >= 0 {
				end = least + space + 1
			}
		}
		found, text = append(found, text[:end]), text[end:]
	}
	return found
}
