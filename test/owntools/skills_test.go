package owntools

import (
	"errors"
	"os"
	"strings"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestSkillsAreListedAndThenLoadedOnDemand(t *testing.T) {
	done := modeltest.Reply{Text: "Done."}
	model := modeltest.New(t, modeltest.OpenAI, done, done, done)
	p := open(t, model, "[[plugin]]\nsource = 'builtin:skills'\nallow = { read = { '/skills' = './s' } }\n", files{
		"s/pdf/SKILL.md":              "\ufeff---\r\nname: pdf\r\ndescription: Use when: a PDF #1\r\nmetadata:\r\n  a: b\r\n---\r\nRead forms.md.\r\n---\r\nThen go.\r\n",
		"s/pdf/ref/forms.md":          "\xff\xfeO\x00K\x00",
		"s/.claude/skills/x/skill.md": "---\ndescription: >\n  請求書を\n  作る\n---\nBody",
		"s/bare/SKILL.md":             "# No header",
		"s/private.txt":               "not a skill's",
	})
	p.run("Go.")
	system := model.Requests()[0].System
	if contains(t, system, "- pdf: Use when: a PDF #1\n- x: 請求書を 作る"); strings.Contains(system, "forms.md") {
		t.Errorf("a body is in the instruction: %s", system)
	}
	p.gives("load_skill", `{"name": "PDF"}`, "Read forms.md.\n---\nThen go.\n\nIts files, in /skills/pdf, which load_skill reads given file: ref/forms.md")
	p.gives("load_skill", `{"name": "pdf", "file": "ref/forms.md"}`, "OK")
	p.fails("load_skill", `{"name": "pdf", "file": "../private.txt"}`, "not in the skill's folder")
	p.fails("load_skill", `{"name": "xls"}`, "there are: pdf, x", "bare/SKILL.md is left out")

	agenttest.Write(t, p.dir+"/s/new/SKILL.md", "---\ndescription:\u00A0[Beta] `Added`,\n    as in: this:\n---\n")
	p.run("Again.")
	contains(t, model.Requests()[1].System, "- new: [Beta] `Added`, as in: this:")
	if warned := p.said(api.WarningEvent); strings.Count(warned, "/skills/bare/SKILL.md is left out: it must begin with") != 1 {
		t.Errorf("the warnings are: %s", warned)
	}

	if err := errors.Join(os.Symlink(t.TempDir(), p.dir+"/s/outside"), os.Symlink("private.txt", p.dir+"/s/alias")); err != nil {
		t.Fatal(err)
	}
	p.run("Once more.")
	if warned := p.said(api.WarningEvent); !strings.Contains(warned, "/skills/outside is left out") || strings.Contains(warned, "alias") {
		t.Errorf("the warnings are: %s", warned)
	}
}
