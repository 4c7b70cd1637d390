// Command demo runs one task with the real binary, without the offloader and
// with it, and compares the tokens that go to the model. `make demo` runs it.
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
)

const task = "Count 200 users per department."

func main() {
	if err := compare(os.Stdout, "bin/agenthost", "examples/demo"); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func compare(out io.Writer, binary, dir string) error {
	fmt.Fprintf(out, "The model is scripted. The Wasm plugins, the tool and the SQL query really run.\nTask: %s\n", task)
	var runs [2][]int
	for i, variant := range []string{"without", "with"} {
		fmt.Fprintf(out, "\n--- %s the offloader\n", variant)
		var err error
		if runs[i], err = run(out, binary, filepath.Join(dir, variant+"-offloader.toml")); err != nil {
			return err
		}
	}

	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\ninput tokens (estimated)\t%7s\t%5s\n", "without", "with")
	var totals [2]int
	for cycle := range max(len(runs[0]), len(runs[1])) {
		cells := [2]string{"-", "-"}
		for i, tokens := range runs {
			if cycle < len(tokens) {
				cells[i], totals[i] = fmt.Sprint(tokens[cycle]), totals[i]+tokens[cycle]
			}
		}
		fmt.Fprintf(table, "cycle %d\t%7s\t%5s\n", cycle+1, cells[0], cells[1])
	}
	fmt.Fprintf(table, "total\t%7d\t%5d\t%.0f%% fewer\n", totals[0], totals[1], 100-100*float64(totals[1])/float64(totals[0]))
	return table.Flush()
}

// run shows what the printer plugin writes, and returns each cycle's input tokens.
func run(out io.Writer, binary, config string) (tokens []int, err error) {
	var usage bytes.Buffer
	command := exec.Command(binary, "run", "--config", config, "--usage", task)
	command.Stdout, command.Stderr = out, &usage
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &usage)
	}
	for line := range strings.Lines(usage.String()) {
		var cycle, input int
		if _, err := fmt.Sscan(line, &cycle, &input); err == nil {
			tokens = append(tokens, input)
		}
	}
	if tokens == nil {
		return nil, fmt.Errorf("%s reported no usage:\n%s", command, &usage)
	}
	return tokens, nil
}
