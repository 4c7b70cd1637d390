package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agenthost/agenthost/host"
)

// mermaid draws a workflow. Every name is in quotes or has a prefix, as "end" and others are Mermaid's own.
func mermaid(steps []host.StepInfo) string {
	ids := map[string]string{}
	for _, step := range steps {
		id := "step_" + strings.ReplaceAll(step.Name, "-", "_")
		for slices.Contains(slices.Collect(maps.Values(ids)), id) {
			id += "_"
		}
		ids[step.Name] = id
	}
	nodes, edges := []string{"flowchart TD"}, []string{}
	for _, step := range steps {
		label := step.Name
		if step.ForEach != "" {
			label += "<br>for each of " + mermaidText(step.ForEach)
		}
		if step.When != nil {
			label += "<br>when " + condition(step.When)
		}
		nodes = append(nodes, fmt.Sprintf(`%s["%s"]`, ids[step.Name], label))
		for _, before := range step.After {
			edges = append(edges, ids[before]+" --> "+ids[step.Name])
		}
		if rounds := fmt.Sprint(step.RepeatMax, " rounds"); step.RepeatMax > 0 {
			if step.RepeatUntil != nil {
				rounds = "until " + condition(step.RepeatUntil) + ", at most " + rounds
			}
			edges = append(edges, fmt.Sprintf(`%s -.->|"%s"| %s`, ids[step.Name], rounds, ids[step.RepeatFrom]))
		}
	}
	return strings.Join(append(nodes, edges...), "\n  ")
}

func condition(patterns map[string][]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		parts = append(parts, key+" is "+strings.Join(patterns[key], " or "))
	}
	return mermaidText(strings.Join(parts, " and "))
}

// mermaidText writes whatever Mermaid or Markdown could act on as an entity.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _-.,", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
