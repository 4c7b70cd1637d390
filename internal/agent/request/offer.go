package request

import (
	"slices"

	"github.com/agenthost/agenthost/internal/plugin"
)

// offers is how plugins have narrowed the turn's tools.
type offers struct {
	patterns      map[string][]string // by plugin
	all, narrowed *plugin.Toolbox
}

// Offer replaces what a plugin lets the model be told of.
func (r *Request) Offer(author string, patterns []string) {
	if old, has := r.offers.patterns[author]; has && slices.Equal(old, patterns) {
		return
	}
	if r.offers.patterns == nil {
		r.offers.patterns = map[string][]string{}
	}
	r.offers.patterns[author], r.offers.all = patterns, nil
}

// Offered returns the tools that the model is told of. It may call the others too.
func (r *Request) Offered() *plugin.Toolbox {
	if o := &r.offers; o.all != r.Tools {
		o.all, o.narrowed = r.Tools, r.Tools
		for _, patterns := range o.patterns {
			o.narrowed = o.narrowed.Matching(patterns)
		}
	}
	return r.offers.narrowed
}
