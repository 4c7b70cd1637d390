// Command largedata is a tool that returns as many made-up user records as it
// is asked for: a large result to try context plugins on.
package main

import (
	"strconv"

	"github.com/agenthost/agenthost/pluginapi"
)

type args struct {
	Count int `json:"count" default:"100" minimum:"0"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, _ struct{}) error {
	p.Description = "Generates sample user records."
	pluginapi.AddTool(p, "generate_large_data", "Generate sample user records as JSON.", generate)
	return nil
})

var (
	departments = []string{"Engineering", "Sales", "Marketing", "Support", "HR"}
	roles       = []string{"Manager", "Senior", "Junior", "Lead", "Intern"}
	locations   = []string{"Tokyo", "Osaka", "Nagoya", "Fukuoka", "Sapporo"}
)

// generate writes its JSON directly: in a guest, json.MarshalIndent takes
// seconds for ten megabytes.
func generate(_ *pluginapi.Call, a args) (string, error) {
	out := []byte("{\n  \"total\": " + strconv.Itoa(a.Count) + ",\n  \"users\": [")
	for i := 1; i <= a.Count; i++ {
		if i > 1 {
			out = append(out, ',')
		}
		out = append(out, user(i)...)
	}
	if a.Count > 0 {
		out = append(out, "\n  "...)
	}
	return string(out) + "]\n}", nil
}

func user(i int) string {
	id := strconv.Itoa(i)
	return `
    {
      "id": ` + id + `,
      "name": "User_` + id + `",
      "email": "user` + id + `@example.com",
      "department": "` + departments[i%5] + `",
      "role": "` + roles[i%5] + `",
      "salary": ` + strconv.Itoa(50000+1000*i) + `,
      "projects": ` + numbered("Project_", i%5+1) + `,
      "skills": ` + numbered("Skill_", i%3+3) + `,
      "location": "` + locations[i%5] + `",
      "joined_date": "` + strconv.Itoa(2020+i%5) + "-" + twoDigits(i%12+1) + "-" + twoDigits(i%28+1) + `"
    }`
}

func numbered(prefix string, count int) string {
	list := "["
	for n := 1; n <= count; n++ {
		if n > 1 {
			list += ","
		}
		list += "\n        \"" + prefix + strconv.Itoa(n) + `"`
	}
	return list + "\n      ]"
}

func twoDigits(n int) string { return strconv.Itoa(100 + n)[1:] }

func main() {}
