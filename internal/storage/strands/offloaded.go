package strands

import (
	"regexp"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/pluginapi"
)

var (
	placeholderHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\[Offloaded: \d+ blocks, ~[\d,]+ tokens\]\n`)
	})
	// A stored block is named <time>_<counter>_<toolUseId>_<index>[.ext].
	referenceLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^  ((?:.*?[/\\])?\d+_\d+_([^\s/\\]+)_\d+(?:\.[^\s/\\]+)?) \(.*\)$`)
	})
	unsafeInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\.|[^\pL\pN_.-]`) })
)

// OffloadedReferences returns the artifacts that the placeholders of Strands'
// offloader name in a message. A tool can imitate a placeholder, so a reference
// counts only in the closing list, and only if it carries its result's own id.
func OffloadedReferences(content []pluginapi.Block) []string {
	var references []string
	for _, result := range content {
		if result.Type != pluginapi.ToolResultBlock || len(result.Content) == 0 {
			continue
		}
		const listHeader = "\n[Stored references:]\n"
		text := result.Content[0].Text
		if !strings.HasPrefix(text, "[Offloaded: ") {
			continue
		}
		list := strings.LastIndex(text, listHeader)
		if list < 0 || !placeholderHeader().MatchString(text) {
			continue
		}
		id := unsafeInName().ReplaceAllString(result.ID, "_")
		for line := range strings.SplitSeq(text[list+len(listHeader):], "\n") {
			if match := referenceLine().FindStringSubmatch(line); match != nil && match[2] == id {
				references = append(references, match[1])
			}
		}
	}
	return references
}
