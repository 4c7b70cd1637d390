//go:build unix

package main

import (
	"bufio"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	printerEntry = "[[plugin]]\nsource = \"builtin:printer\"\n"
	toolEntry    = "[[plugin]]\nsource = \"builtin:largedata\"\n"
	up, left     = "\x1b[A", "\x1b[D"
	ctrlC, ctrlD = "\x03", "\x04"
)

// parrot repeats the prompt, unless that is "hang" or "tool".
func parrot(t *testing.T) *modeltest.Server {
	return modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) modeltest.Reply {
		switch prompt := r.Last(); prompt {
		case "hang":
			return modeltest.Reply{Text: "Thinking", Fault: modeltest.Hang}
		case "tool":
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "generate_large_data", Input: `{"count": 0}`}}}
		default:
			return modeltest.Reply{Text: "heard " + strings.Join(strings.Fields(prompt), "+")}
		}
	}})
}

func startChat(t *testing.T, dir string, args ...string) *agenttest.Terminal {
	term := agenttest.StartTerminal(t, agenttest.Command(t, dir, append([]string{"chat"}, args...)...))
	term.Await("/help lists the commands.\n>")
	return term
}

func wantStatus(t *testing.T, term *agenttest.Terminal, want int) {
	t.Helper()
	if got := term.Wait(); got != want {
		t.Fatalf("exit status %d, want %d:\n%s", got, want, term.Screen())
	}
}

func TestChatEditsRecallsPastesAndResumes(t *testing.T) {
	model := parrot(t)
	dir := agenttest.Project(t, model, printerEntry)
	term := startChat(t, dir)
	term.Type("こんちはx\x7f" + left + left + "に\r")
	term.Await("> こんにちは\nheard こんにちは\n>")
	term.Type(up + "!\r")
	term.Await("heard こんにちは!\n>")
	term.Type("see \x1b[200~one\rtwo\x1b[201~\x1b\rthree\r")
	term.Await("> see one\ntwo\nthree\nheard see+one+two+three\n>")
	term.Type(ctrlD)
	wantStatus(t, term, 0)

	resume := regexp.MustCompile(`To resume: agenthost chat (--session \S+)`).FindStringSubmatch(term.Screen())
	if resume == nil {
		t.Fatalf("it does not say how to resume:\n%s", term.Screen())
	}
	term = startChat(t, dir, strings.Fields(resume[1])...)
	term.Type(up + up + up + "\r")
	term.Await("heard こんにちは\n>")
	if requests := model.Requests(); len(requests) != 4 || len(requests[3].Messages) != 7 || requests[2].Last() != "see one\ntwo\nthree" {
		t.Errorf("the model got %d requests, the last: %s", len(requests), requests[len(requests)-1].Raw)
	}
	term.Type("/exit\r")
	wantStatus(t, term, 0)
}

func TestCtrlCStopsTheTurnAndKeepsTheChat(t *testing.T) {
	command := agenttest.Command(t, agenttest.Project(t, parrot(t), printerEntry), "chat")
	term := agenttest.StartTerminal(t, command)
	term.Await(">")
	for range 2 {
		term.Type("hang\r")
		term.Await("Thinking")
		term.Type(ctrlC)
		term.Await("the turn was interrupted\n>")
	}
	term.Type("never mind" + ctrlC)
	term.Await("Ctrl-D leaves the chat.\n>")
	term.Type("hello\r")
	term.Await("heard hello\n>")
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantStatus(t, term, exitInterrupted)
}

func TestSwapsAndQuestionsAppearInTheChat(t *testing.T) {
	model := parrot(t)
	dir := agenttest.Project(t, model, printerEntry)
	term := startChat(t, dir)
	term.Type("to")
	term.Await("> to")
	agenttest.Write(t, filepath.Join(dir, "agent.toml"), printerEntry+toolEntry+"[[plugin]]\nsource = \"builtin:approval\"\n"+model.TOML())
	term.Await("reloaded: added largedata, added approval\n> to")

	term.Type("ol\r")
	term.Await("]")
	term.Type(ctrlC)
	term.Await("the turn was interrupted\n>")
	term.Type("/new\r")
	term.Await(".\n>")
	term.Type("tool\r")
	term.Await("]")
	term.Type("yes\r")
	term.Await(`heard {+"total":+0,+"users":+[]+}` + "\n>")
	if !strings.Contains(term.Screen(), "approval asks: ") {
		t.Errorf("the question does not say who asks:\n%s", term.Screen())
	}
}

func TestPipedChatAnswersEachLineAsItArrives(t *testing.T) {
	command := agenttest.Command(t, agenttest.Project(t, parrot(t), printerEntry), "chat")
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(output)
	for _, prompt := range []string{"a", "二"} {
		fmt.Fprintln(input, prompt)
		if answer, _ := answers.ReadString('\n'); answer != "heard "+prompt+"\n" {
			t.Fatalf("the answer to %q is %q", prompt, answer)
		}
	}
	input.Close()
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestASignalEndsARunWithAHistoryToContinue(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		model := parrot(t)
		dir := agenttest.Project(t, model, printerEntry)
		command := agenttest.Command(t, dir, "run", "--session", "s", "hang")
		term := agenttest.StartTerminal(t, command)
		term.Await("Thinking")
		if err := command.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		wantStatus(t, term, exitInterrupted)

		if output, err := agenttest.Command(t, dir, "run", "--session", "s", "go on").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		var said []string
		for _, message := range model.Requests()[1].Messages {
			said = append(said, modeltest.Text(message.Content))
		}
		if !slices.Equal(said, []string{"hang", "Thinking", "go on"}) {
			t.Errorf("after %v the model got %q", signal, said)
		}
	}
}

func TestARetryWaitShowsProgressThatIsErased(t *testing.T) {
	resume := make(chan struct{})
	model := modeltest.New(t, modeltest.Bedrock, modeltest.Reply{Fault: modeltest.Throttled}, modeltest.Reply{Calls: []modeltest.Call{{Name: "none", Input: "{}"}}, Hold: resume}, modeltest.Reply{Text: "Done."})
	term := agenttest.StartTerminal(t, agenttest.Command(t, agenttest.Project(t, model, ""), "run", "hello"))
	term.Await("…")
	if !strings.HasPrefix(term.Screen(), "trying again in ") {
		t.Errorf("the screen shows %q", term.Screen())
	}
	close(resume)
	wantStatus(t, term, 0)
	if term.Screen() != "Done." {
		t.Errorf("the screen shows %q", term.Screen())
	}
}
