package scenarios

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// An artifact's name holds the time, and a signature covers the name.
var unrepeatable = regexp.MustCompile(`\d{13}_\d+_|signed-[0-9a-f]+`)

func TestARestartedAgentSendsTheSameRequests(t *testing.T) {
	const agent = "[agent]\ninstruction = 'You last said: {last?}'\noutput_key = 'last'\n"
	thinking := func(request *modeltest.Request) modeltest.Reply {
		reply := obey(request)
		reply.Reasoning = "考え中 <&>"
		return reply
	}
	for _, c := range []struct {
		protocol        modeltest.Protocol
		manager, config string
	}{
		{modeltest.Bedrock, "window", "window_size = 10, pin_first = 2"},
		{modeltest.Anthropic, "summarizer", "max_messages = 10, keep_recent = 3, pin_first = 2"},
		{modeltest.OpenAI, "window", "token_budget = 1200"},
	} {
		t.Run(string(c.protocol)+" "+c.manager, func(t *testing.T) {
			t.Parallel()
			server := modeltest.Config{Protocol: c.protocol, Script: thinking}
			config := agent + builtin("offloader", "") + builtin("largedata", "") + builtin(c.manager, c.config)
			running, restarted := newProjectWith(t, server, config), newProjectWith(t, server, config)
			prompts := []string{"pinned 東\u2028京", withTool("a", 2), withTool("b", 30), withTool("c", 3), "plain", withTool("d", 4), "last"}
			chat := running.command("chat", "--session", "s")
			chat.Stdin = strings.NewReader(strings.Join(prompts, "\n"))
			running.check(chat.Start())
			running.finish(chat)
			for _, prompt := range prompts {
				restarted.run(prompt)
			}

			want, got := running.model.Requests(), restarted.model.Requests()
			running.equal(fmt.Sprint(len(got)), fmt.Sprint(len(want)))
			for i := range min(len(got), len(want)) {
				running.equal(unrepeatable.ReplaceAllString(string(got[i].Raw), ""), unrepeatable.ReplaceAllString(string(want[i].Raw), ""))
			}
			if !slices.ContainsFunc(restarted.stored().Messages, func(m host.StoredMessage) bool { return m.HiddenBy == c.manager }) {
				t.Errorf("the %s hid nothing", c.manager)
			}
		})
	}
}

func TestAnAttachmentComesBackByteForByte(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	pdf := []byte("%PDF-1.7\r\n")
	for b := range 256 {
		pdf = append(pdf, byte(b))
	}
	p.check(os.WriteFile(filepath.Join(p.dir, "report.pdf"), pdf, 0o666))
	p.run("--attach", "report.pdf", "Read it.")
	p.run("Again.")
	for _, content := range [][]api.Block{p.lastRequest().Messages[0].Content, p.stored().Messages[0].Content} {
		if !slices.ContainsFunc(content, func(b api.Block) bool { return bytes.Equal(b.Data, pdf) }) {
			t.Errorf("the document is not in %+v", content)
		}
	}
}

func TestAFolderOfSessionsCanBeMoved(t *testing.T) {
	t.Parallel()
	config := builtin("offloader", "") + builtin("largedata", "")
	here, there := newProject(t, config), newProject(t, config)
	here.run("--state", "user:city=Osaka", withTool("a", 30))
	artifacts, err := here.sessions().Artifacts(t.Context(), "s")
	here.check(err)
	for _, folder := range []string{"sessions", "artifacts"} {
		here.check(os.Rename(filepath.Join(here.dir, folder), filepath.Join(there.dir, folder)))
	}
	result := there.run("--json", fmt.Sprintf(`b retrieve_offloaded_content {"reference":%q,"query":".users[29].email"}`, artifacts[0].Reference))
	there.contains(there.lastRequest().Last(), "user30@example.com")
	there.contains(result.stdout.String(), `"user:city":"Osaka"`)
}
