package memory

import (
	"cmp"
	"math"
	"slices"
)

const (
	// BM25's usual constants.
	saturation   = 1.2
	lengthWeight = 0.75
	// A hit that scores less than this share of the best one is noise.
	leastShare = 0.15
)

type hit struct {
	session *indexed
	agent   string
	passage
	score float64
}

// match is a query's term, by position, that occurs count times in a hit.
type match struct{ hit, term, count int32 }

// rank returns the best passages by BM25, the newer first among equals. Of
// those with the same words it returns one. terms are sorted by hash.
func rank(x *index, q Query, terms []queryTerm, limit int) []hit {
	var hits []hit
	var matches []match
	passages, size := 0, 0
	for _, s := range x.sessions {
		if !q.covers(s.ID, s.App) {
			continue
		}
		for _, l := range s.Logs {
			for p := range l.all() {
				passages, size = passages+1, size+len(p.entries)
				before := len(matches)
				if matches = appendMatches(matches, len(hits), p.entries, terms); len(matches) > before {
					hits = append(hits, hit{session: s, agent: l.Agent, passage: p})
				}
			}
		}
	}

	weights := make([]float64, len(terms))
	for _, m := range matches {
		weights[m.term]++
	}
	for i, holders := range weights {
		weights[i] = terms[i].weight * math.Log1p((float64(passages)-holders+0.5)/(holders+0.5))
	}
	best := 0.0
	for _, m := range matches {
		h, count := &hits[m.hit], float64(m.count)
		relativeLength := float64(len(h.entries)) * float64(passages) / float64(size)
		h.score += weights[m.term] * count / (count + saturation*(1-lengthWeight+lengthWeight*relativeLength))
		best = max(best, h.score)
	}

	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.score < leastShare*best })
	slices.SortFunc(hits, func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(newestFirst(a.session, b.session), cmp.Compare(b.message, a.message), cmp.Compare(a.part, b.part))
	})
	var distinct []hit
	seen := map[string]bool{}
	for _, h := range hits {
		if len(distinct) < limit && !seen[string(h.entries)] {
			distinct, seen[string(h.entries)] = append(distinct, h), true
		}
	}
	return distinct
}

// appendMatches walks two sorted lists side by side.
func appendMatches(matches []match, hit int, entries []byte, terms []queryTerm) []match {
	for e, t := 0, 0; e < len(entries)/word && t < len(terms); {
		switch entry := wordAt(entries, e); {
		case entry&^countMask < terms[t].hash:
			e++
		case entry&^countMask > terms[t].hash:
			t++
		default:
			matches = append(matches, match{int32(hit), int32(t), int32(entry & countMask)})
			t++
		}
	}
	return matches
}
