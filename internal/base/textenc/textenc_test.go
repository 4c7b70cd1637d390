package textenc

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// table puts each of some words into many rows, between numbers.
func table(words string) string {
	var out strings.Builder
	for i := range 40 {
		for word := range strings.FieldsSeq(words) {
			fmt.Fprintf(&out, "%d,%s,%d.50,2024-03-01\n", i, word, i*7)
		}
	}
	return out.String()
}

func TestReadFindsTheEncoding(t *testing.T) {
	for label, texts := range map[string][]string{
		"utf-8": {"plain", "東京", "café"},
		"shift_jis": {
			"東京", "id,表示名\n1,ｱｲｳｴｵ ｶｷｸ\n", "// これはコメントです", "aのb", strings.Repeat("あ", 20000), "名前,都市\n山田,東京\n佐藤,大阪\n",
			table("東京 大阪 名古屋 札幌 福岡"), table("山田太郎 佐藤花子 鈴木一郎 田中美咲"), table("営業部 開発部"), table("りんご バナナ"),
		},
		"euc-jp": {
			"東京の天気", "ログを開始します", "名前,都市\n山田,東京\n佐藤,大阪\n",
			table("東京 大阪 名古屋 札幌 福岡"), table("山田太郎 佐藤花子 鈴木一郎 田中美咲"), table("営業部 開発部"), table("りんご バナナ"),
		},
		"windows-1252": {
			"café au lait", "don’t, won’t", "Müller, Größe", "£5", "temp °C,µm\n", "id;price\n1;5 €\n2;7 €\n",
			table("José São Renée Zürich Søren"), table("£5 £12"), table("Peña Muñoz Ibáñez"), table("Größe Straße Köln"), table("Ação São João"), table("créée élève café Noël"),
		},
		"euc-kr":       {"이름,도시\n김철수,서울\n이영희,부산\n", "안녕하세요. 오늘 날씨가 좋습니다.", table("서울 부산 대구 인천"), table("김철수 이영희 박민수 영업부 개발팀 서울 부산")},
		"gbk":          {"姓名,城市\n张三,北京\n李四,上海\n", "你好，今天天气很好。我们去公园吧。", table("北京 上海 广州 深圳"), table("销售部 技术部 市场部")},
		"big5":         {"姓名,城市\n張三,台北\n李四,高雄\n", table("台北 高雄 台中 新竹 銷售部 技術部")},
		"windows-1251": {"город,сумма\nМосква,1\nКазань,2\nСамара,3\n", "Привет, как дела?", table("Москва Казань Омск"), table("Иванов Петров Сидоров"), table("Север Юг Запад Восток")},
		"koi8-r":       {"город,сумма\nМосква,1\nКазань,2\nСамара,3\n"},
		"iso-8859-7":   {table("Αθήνα Θεσσαλονίκη Πάτρα")},
		"utf-16le":     {"ab", "\uFEFF東京", "first = 犬\nsecond\n", "名前,都市\n山田太郎,東京都港区\n"},
		"utf-16be":     {"ab", "\uFEFF東京", table("Москва Казань")},
	} {
		saved, _ := Named(label)
		for _, text := range texts {
			raw, err := saved.Encode(text)
			if err != nil {
				t.Fatal(err)
			}
			got, e, err := Read(raw, "")
			if err != nil || string(got) != strings.TrimPrefix(text, "\uFEFF") {
				t.Errorf("%.40q in %s was read as %s: %.40q (%v)", text, label, e.Name, got, err)
			}
			if unicode := strings.HasPrefix(label, "utf"); (Noted(e.Note()) == "") != unicode {
				t.Errorf("%.40q in %s has the note %q", text, label, e.Note())
			}
		}
	}
}

func TestUnreadableBytesStayDistinct(t *testing.T) {
	for _, c := range []struct{ raw, label, want string }{
		{"東京の天気 \xe6\x9d は晴れ", "", `東京の天気 \xE6\x9D は晴れ`},
		{"a\x81,a\x8d,caf\xe9", "windows-1252", `a\x81,a\x8D,café`},
		{"\x93\x8c\xff\x8b\x9e\x93", "shift_jis", `東\xFF京\x93`},
		{"a\xe9,a\xe8", "utf-8", `a\xE9,a\xE8`},
	} {
		got, e, err := Read([]byte(c.raw), c.label)
		if err != nil || string(got) != c.want {
			t.Errorf("%q: got %q, %v", c.raw, got, err)
		}
		if raw, err := e.Undo(string(got)); string(raw) != c.raw || err != nil {
			t.Errorf("%q was undone to %q, %v", c.raw, raw, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	if _, _, err := Read([]byte("\x7fELF\x02\x01\x00\x00\x00\x00"), ""); !errors.Is(err, ErrBinary) {
		t.Errorf("binary data: %v", err)
	}
	if _, _, err := Read([]byte("a"), "klingon"); err == nil || !strings.Contains(err.Error(), "not a known encoding") {
		t.Errorf("an unknown label: %v", err)
	}
}
