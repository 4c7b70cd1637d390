package memory

import (
	"strings"
	"unicode/utf8"
)

// passageBytes is about 150 tokens of English, or 200 of Japanese.
const passageBytes = 600

// split cuts a message into the pieces that are ranked and returned, where it
// can at the end of a line or a sentence.
func split(text string) []string {
	var passages []string
	for text = strings.TrimSpace(text); text != ""; {
		end := cut(text)
		passages, text = append(passages, strings.TrimSpace(text[:end])), strings.TrimSpace(text[end:])
	}
	return passages
}

func cut(text string) int {
	if len(text) <= passageBytes {
		return len(text)
	}
	const least = passageBytes / 3
	for _, ends := range [][]string{{"\n", ". ", "? ", "! ", "。", "？", "！"}, {" ", "、", "，"}} {
		last := -1
		for _, end := range ends {
			if at := strings.LastIndex(text[least:passageBytes], end); at >= 0 {
				last = max(last, least+at+len(end))
			}
		}
		if last >= 0 {
			return last
		}
	}
	end := passageBytes
	for end > least && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
