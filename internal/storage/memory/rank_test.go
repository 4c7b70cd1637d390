package memory

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWhatAQueryFinds(t *testing.T) {
	w := emptyWorld(t)
	texts := []string{
		"My dog is called Pochi.", "We stopped running at the CAFÉ in Zürich.", "Two cities, three boxes and the ID ab-1234.",
		"私の犬の名前はポチです。", "来週は東京タワーに行きます。", "京都でお寺を見ました。", "好きな食べ物はすしです。", "ネコとコーヒーとGoが好き",
		"我有一只狗", "고양이를 좋아해요", "ฉันชอบกินข้าวผัด", "Моя собака спит", "मुझे किताब पसंद है",
	}
	w.turn("u", "s", texts...)
	for query, best := range map[string]int{
		"What are my dogs' names?": 0, "pochi": 0, "cafe": 1, "zurich": 1, "stop": 1, "runs": 1, "city": 2, "box": 2, "ＡＢ－１２３４": 2,
		"犬": 3, "犬の名前は何でしたか？": 3, "ﾎﾟﾁ": 3, "東京": 4, "タワー": 4, "京都": 5, "寺": 5, "すし": 6, "好きな食べ物": 6,
		"ねこ": 7, "コーヒー": 7, "go": 7, "我的狗叫什么": 8, "고양이": 9, "ข้าวผัด": 10, "СОБАКА": 11, "किताब": 12,
		"": -1, "?!": -1, "what is it?": -1, "大阪ですか": -1, "東北": -1, "zebra": -1, "\xff": -1,
	} {
		found := w.search(Query{User: "u", Text: query})
		if best < 0 && len(found) > 0 || best >= 0 && (len(found) == 0 || found[0].Text != texts[best]) {
			t.Errorf("%q finds %+v", query, found)
		}
	}
}

func TestRanking(t *testing.T) {
	w := emptyWorld(t)
	w.turn("u", "s", "red car", "red bike", "red wine", "red wine", "white wine, and many other words beside it", "red boat", "blue boat")
	w.want("u", "wine", "red wine", "white wine, and many other words beside it") // shorter first, and no text twice
	w.want("u", "boat", "blue boat", "red boat")                                  // newer first among equals
	if got := w.search(Query{User: "u", Text: "red blue", Limit: 2}); len(got) != 2 || got[0].Text != "blue boat" {
		t.Errorf("the rarer word does not count more: %+v", got)
	}
	if got := w.search(Query{User: "u", Text: "red boat"}); got[0].Text != "red boat" {
		t.Errorf("two words do not count more than one: %+v", got)
	}
}

func TestALongMessageGivesThePassageThatMatches(t *testing.T) {
	w := emptyWorld(t)
	padding := strings.Repeat("Nothing happens here. ", 2000)
	w.turn("u", "s", padding+"The code is swordfish. "+padding)
	got := w.search(Query{User: "u", Text: "swordfish"})
	if len(got) != 1 || len(got[0].Text) > passageBytes || !strings.Contains(got[0].Text, "The code is swordfish.") {
		t.Errorf("got %+v", got)
	}
}

func FuzzPassages(f *testing.F) {
	for _, seed := range []string{"", " a. b ", strings.Repeat("犬", 500), "x" + strings.Repeat("猫、です。", 90), strings.Repeat("\x80", 700), "ー\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts := split(text)
		for _, part := range parts {
			if len(part) > passageBytes || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Errorf("bad passage %q", part)
			}
			if terms := queryTerms(part); len(terms) > 0 && !mentions(part, terms) {
				t.Errorf("%q does not find itself", part)
			}
		}
		squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
		if utf8.ValidString(text) && squeeze(strings.Join(parts, " ")) != squeeze(text) {
			t.Errorf("%q is split into %q", text, parts)
		}
	})
}
