package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func TestUsersAreJSONIndentedByTwo(t *testing.T) {
	const user28 = `{"id":28,"name":"User_28","email":"user28@example.com","department":"Support","role":"Lead","salary":78000,` +
		`"projects":["Project_1","Project_2","Project_3","Project_4"],"skills":["Skill_1","Skill_2","Skill_3","Skill_4"],"location":"Fukuoka","joined_date":"2023-05-01"}`
	for arguments, part := range map[string]string{`{"count": 0}`: `{"total":0,"users":[]}`, `{}`: `{"total":100,`, `{"count": 200}`: user28} {
		text, err := plugintest.Load(t, plugin, "").Tool("generate_large_data", arguments)
		if err != nil {
			t.Fatal(err)
		}
		var compact, indented bytes.Buffer
		if json.Compact(&compact, []byte(text)) != nil || json.Indent(&indented, compact.Bytes(), "", "  ") != nil || indented.String() != text {
			t.Errorf("%s gives other indentation: %.400s", arguments, text)
		}
		if !strings.Contains(compact.String(), part) {
			t.Errorf("%s gives no %s", arguments, part)
		}
		if part == user28 && len(text) != 85201 {
			t.Errorf("200 users make %d characters", len(text))
		}
	}
}
