package textenc

import (
	"strings"
	"testing"
)

func TestGuess(t *testing.T) {
	for label, texts := range map[string][]string{
		"":             {"plain", "東京", "café"},
		"Shift_JIS":    {"東京", "id,表示名\n1,ｱｲｳｴｵ ｶｷｸ\n", "// これはコメントです", "aのb", strings.Repeat("あ", 20000)},
		"EUC-JP":       {"東京の天気", "ログを開始します"},
		"Windows-1252": {"café au lait", "don’t, won’t", "Müller, Größe", "£5"},
	} {
		var e Encoding
		if label != "" {
			e, _ = Named(label)
		}
		for _, text := range texts {
			raw, err := e.Encode(text)
			if got := Guess(raw, Encoding{}); err != nil || got.Name != label {
				t.Errorf("%.40q in %q was taken for %q (%v)", text, label, got.Name, err)
			}
		}
	}
	if got := Guess([]byte("東京の天気 \xe6\x9d cut"[:17]+"は晴れ"), Encoding{}); got.Name != "" {
		t.Errorf("UTF-8 with one fault was taken for %s", got.Name)
	}
}
