package history

// Select returns a view without the hidden messages, which counts the ids of
// further insertions on from inserted.
func (v *View) Select(hidden map[int]bool, inserted int) *View {
	next := &View{inserted: inserted}
	for _, m := range v.messages {
		if !hidden[m.ID] {
			next.messages = append(next.messages, m)
			next.tokens += m.Tokens
		}
	}
	return next
}
