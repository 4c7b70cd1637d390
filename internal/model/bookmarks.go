package model

import (
	"encoding/json"
	"maps"
	"sync"
)

// Bookmarks holds where the scripted models of one turn stand, so that another
// process can go on from there. It is safe for concurrent use, and may be nil.
type Bookmarks struct {
	mu    sync.Mutex
	marks map[string]Bookmark
}

// Bookmark is how far one conversation has come in one script.
type Bookmark struct {
	Conversation string `json:"conversation"`
	// Played counts the replies taken, and Next is the place in each speaker's.
	Played   int               `json:"played"`
	Next     map[string]int    `json:"next"`
	Captured map[string]string `json:"captured"`
	// Unused counts the replies that a script which does not repeat has left.
	Unused int `json:"-"`
}

// Sync returns a copy of whichever is further, mark or the one under the key, and keeps that.
func (b *Bookmarks) Sync(key string, mark Bookmark) Bookmark {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.marks == nil {
			b.marks = map[string]Bookmark{}
		}
		if kept := b.marks[key]; kept.Played >= mark.Played {
			mark = kept
		}
		b.marks[key] = mark
	}
	next, captured := map[string]int{}, map[string]string{}
	maps.Copy(next, mark.Next)
	maps.Copy(captured, mark.Captured)
	mark.Next, mark.Captured = next, captured
	return mark
}

// Unused counts the replies that a conversation has left in its scripts.
func (b *Bookmarks) Unused(conversation string) (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, mark := range b.marks {
		if mark.Conversation == conversation {
			count += mark.Unused
		}
	}
	return count
}

// Encode returns "" if no script has played.
func (b *Bookmarks) Encode() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.marks) == 0 {
		return ""
	}
	text, _ := json.Marshal(b.marks) // plain data
	return string(text)
}

// Merge takes in what Encode returned.
func (b *Bookmarks) Merge(encoded string) {
	var marks map[string]Bookmark
	_ = json.Unmarshal([]byte(encoded), &marks) // without them, scripts start from the top
	for key, mark := range marks {
		b.Sync(key, mark)
	}
}
