package main

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const (
	// maxInlineTokens is the largest document that stays in the conversation beside its tables.
	maxInlineTokens = 20_000
	// leastOutline is the room for a file that is worth describing.
	leastOutline = 60
)

var documentKinds = append(slices.Clone(tables.Formats), "gz")

// announcement is what was last said of the granted files, so that they are not read for each request.
type announcement struct {
	Listing uint32 `json:"listing"`
	Text    string `json:"text"`
}

// announceFiles adds the granted files' tables to the instruction.
func (cfg config) announceFiles(c *pluginapi.Call) (pluginapi.Reply, error) {
	k, err := newCatalog(c, cfg.Encoding)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	files := slices.DeleteFunc(slices.Clone(k.sources), func(s *source) bool { return !s.granted() })
	if len(files) == 0 {
		return pluginapi.Reply{}, nil
	}
	listing := crc32.NewIEEE()
	fmt.Fprint(listing, cfg)
	for _, s := range k.sources {
		fmt.Fprintln(listing, s.version)
	}
	var said announcement
	if !c.Recall(pluginapi.ForSession, "files", &said) || said.Listing != listing.Sum32() {
		said = announcement{listing.Sum32(), cfg.describeFiles(k, files)}
		c.Keep(pluginapi.ForSession, "files", said)
	}
	return pluginapi.Reply{Instruction: said.Text}, nil
}

func (cfg config) describeFiles(k *catalog, files []*source) string {
	more := ""
	if most := max(cfg.OutlineTokens/leastOutline, 1); len(files) > most || k.incomplete {
		files, more = files[:min(len(files), most)], "\nThere are more files; a file's path in quotes is a table too."
	}
	entries := k.list(files, func(s *source, found []table) string {
		return found[0].content.describe(cfg.OutlineTokens / len(files))
	})
	return "Answer a question about these tables with " + tables.AsACall + "\n" + clip.Short(strings.Join(entries, "\n"), cfg.OutlineTokens+len(files)) + more
}

func (c *content) describe(budget int) string {
	if c.readAs == "" {
		return c.set.Describe(budget)
	}
	note := "\nRead as " + c.readAs + "."
	return c.set.Describe(budget-tokens.Text(note)) + note
}

func (cfg config) takeAttachments(c *pluginapi.Call) (pluginapi.Reply, error) {
	content, took := cfg.takeDocuments(c, c.Message.Content)
	if !took {
		return pluginapi.Reply{}, nil
	}
	return pluginapi.Reply{Content: tables.QuestionLast(c, content)}, nil
}

func (cfg config) takeResult(c *pluginapi.Call) (pluginapi.Reply, error) {
	content, _ := cfg.takeDocuments(c, c.Result.Content)
	return pluginapi.Reply{Content: content}, nil
}

// takeDocuments stores the documents that hold tables, and tells the model of those.
// It gets what an offloader has left: small files and workbooks.
func (cfg config) takeDocuments(c *pluginapi.Call, blocks []pluginapi.Block) (content []pluginapi.Block, took bool) {
	encodings, _, _ := tables.Encodings(c, blocks)
	guidance := tables.Advice(c) + "\n"
	for _, b := range blocks {
		if _, format := tables.SplitName(b.Name); b.Type != pluginapi.DocumentBlock || format == "" && !slices.Contains(tables.Formats, b.Format) {
			content = append(content, b)
			continue
		}
		outline, err := cfg.store(c, b, encodings[b.Handle])
		switch took = took || err == nil; {
		case err != nil:
			c.Warn(b.Name + " is no table: " + err.Error())
			content = append(content, b)
		case b.Format == "xlsx", b.Tokens > maxInlineTokens:
			content = append(content, pluginapi.Text(b.Name+" is stored. "+guidance+outline))
		default:
			content = append(content, b, pluginapi.Text(guidance+outline))
		}
	}
	return content, took
}

func (cfg config) store(c *pluginapi.Call, b pluginapi.Block, readAs string) (outline string, err error) {
	file := b.Name
	if _, format := tables.SplitName(file); format == "" {
		file += "." + b.Format
	}
	makeRoom(&source{file: file, reference: file, size: b.Size}, nil)
	data, err := placeholder.ReadAll(c, pluginapi.Artifact{Handle: b.Handle, Size: b.Size})
	if err != nil {
		return "", err
	}
	read, err := parse(file, data, "", cfg.Encoding)
	if err != nil {
		return "", err
	}
	registry, err := tables.NewRegistry(c)
	if err != nil {
		return "", err
	}
	note := registry.Register(read.set, data)
	note.Encoding, read.readAs = readAs, readAs
	info := pluginapi.ArtifactInfo{Key: "table", ContentType: placeholder.ContentType(b), File: file, Note: note.String()}
	if read.version, err = c.SaveArtifactAs(info, b.Handle); err != nil {
		return "", err
	}
	cache = append(cache, read)
	return read.describe(cfg.OutlineTokens), nil
}
