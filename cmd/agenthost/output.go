package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/pluginapi"
)

// printJSON writes one line to stdout. It escapes the terminal controls that
// JSON would let through.
func printJSON(value any) error {
	data, err := jsonline.Marshal(value)
	if err != nil {
		return err
	}
	var line strings.Builder
	for _, r := range string(data) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err = fmt.Fprintln(os.Stdout, line.String())
	return err
}

// table aligns rows of cells that may come from a plugin or a model.
func table(rows [][]string) string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(termsafe.Strip(cell)), " ")
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // a Builder cannot fail
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func usageTable(result host.Result) string {
	rows := [][]string{{"cycle", "input", "cached", "output", "tools"}}
	add := func(label string, usage pluginapi.Usage, tools []string) {
		rows = append(rows, []string{label, fmt.Sprint(usage.InputTokens), fmt.Sprint(usage.CacheReadTokens), fmt.Sprint(usage.OutputTokens), strings.Join(tools, ", ")})
	}
	for i, cycle := range result.Cycles {
		if add(fmt.Sprint(i+1), cycle.Usage, cycle.Tools); cycle.Step != "" {
			rows[0], rows[i+1] = append(rows[0][:5], "step"), append(rows[i+1], cycle.Step)
		}
	}
	for _, plugin := range slices.Sorted(maps.Keys(result.PluginUsage)) {
		add(plugin, result.PluginUsage[plugin], nil)
	}
	add("total", result.Usage, nil)
	return table(rows)
}

func pluginTable(plugins []host.PluginInfo) string {
	rows := [][]string{{"plugin", "kind", "tools", "hooks"}}
	for _, p := range plugins {
		hooks := make([]string, len(p.Hooks))
		for i, hook := range p.Hooks {
			hooks[i] = string(hook)
		}
		rows = append(rows, []string{p.Name, p.Kind, listOrDash(p.Tools), listOrDash(hooks)})
	}
	return table(rows)
}

func listOrDash(items []string) string { return cmp.Or(strings.Join(items, ", "), "-") }

// checkWritable finds a wrong path before the work that it is for. An empty one is no fault.
// A file that exists must have a line that begins with mark.
func checkWritable(flag, path, mark string) error {
	if path == "" {
		return nil
	}
	// A slip of the hand must not replace a config or data.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if text, _ := textfile.Read(path); !strings.Contains("\n"+text, "\n"+mark) {
			return usagef("%s: %s exists, and is another kind of file; delete it, or choose another name", flag, path)
		}
	}
	_, absent := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return usagef("%s: %w", flag, err)
	}
	if err = file.Close(); absent != nil {
		err = os.Remove(path)
	}
	return err
}

func writeOutput(flag, path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o666); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
