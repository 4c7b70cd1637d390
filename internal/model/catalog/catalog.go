// Package catalog is what we know of each model. No other code looks at a model's name.
package catalog

import (
	"strings"
	"unicode"
)

// Facts describes a model.
type Facts struct {
	// Context and Output are its limits, in tokens.
	Context, Output int
	Traits
}

// Traits is a set of the ways in which a model, or its server, differs from others.
type Traits uint32

// Has reports whether t has any of the traits.
func (t Traits) Has(traits Traits) bool { return t&traits != 0 }

// What it reads.
const (
	TextOnly       Traits = 1 << iota // no images
	NoDocuments                       // no PDFs
	MediaInResults                    // on Bedrock, a tool result may hold either
	LargePDFs                         // Bedrock's limit on a document exempts PDFs
	Citations                         // on Bedrock, it sees a PDF's pages only with these on
	PlainKeys                         // a schema's keys are short, and ASCII

	// How it thinks.
	Claude           // by a budget, with signed reasoning
	Adaptive         // by an effort, in the place of a budget
	AlsoBudget       // by either
	ReasoningConfig  // by Nova's own field
	NoEffort         // not at all
	NoSummary        // it will not show its reasoning
	ToolsNoEffort    // on Chat Completions, not beside tools
	FixedSampling    // it refuses a temperature
	ReturnsReasoning // every reply's reasoning must go back, if only as an empty field
	NoPastReasoning  // none may

	// Its cache.
	CachePoints
	PointsAfterText // a point may follow nothing else

	// The form of a request.
	ToolsApart       // on Bedrock, no message has both tool blocks and others
	ReplyAfterTools  // no prompt follows a result directly
	IndexedIDs       // a call's id is functions.NAME:INDEX
	ShortIDs         // it is nine letters and digits
	SignsCalls       // a call needs a thought signature
	CompletionTokens // the limit's field is max_completion_tokens
	NoStreamOptions
	NoToolStreaming // on Bedrock
	NoStreaming
	ChatOnly // no Responses API, unless the config asks for it
)

// Lookup finds the family that names the most of an id, however a gateway spells
// it. An unknown model gets limits that nearly any has, and no trait.
func Lookup(id string) (_ Facts, known bool) {
	id = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return '-'
	}, "-"+id+"-")
	best := row{context: 128_000, output: 4096}
	for _, r := range table {
		_, after, found := strings.Cut(id, "-"+r.family)
		longerNumber := found && isDigit(after[0]) && isDigit(r.family[len(r.family)-1])
		if found && !longerNumber && len(r.family) > len(best.family) {
			best = r
		}
	}
	return Facts{best.context, best.output, best.traits}, best.family != ""
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
