package main

import (
	"path"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/wildcard"
	"github.com/agenthost/agenthost/pluginapi"
)

// access is a call on one path that another call amounts to.
type access struct{ tool, path string }

// accessesOf returns the reads and writes that a move or a deletion amounts to, or a rule
// about those could be got round. A rule that allows the tool by name has the last word.
func accessesOf(tool *pluginapi.ToolCall, arguments []argument, decided rule, rules []rule) (accesses []access) {
	name := strings.TrimPrefix(tool.Name, tool.Plugin+"_")
	prefix := strings.TrimSuffix(tool.Name, name)
	chosen := slices.ContainsFunc(decided.Tool, func(pattern string) bool {
		return wildcard.Match(pattern, tool.Name) && !wildcard.Match(pattern, prefix+"write_file")
	})
	if name != "move_file" && name != "delete_file" || chosen && decided.Action == pluginapi.Allow {
		return nil
	}
	add := func(tool string, paths ...string) {
		for _, p := range paths {
			accesses = append(accesses, access{prefix + tool, p})
		}
	}
	for _, value := range valuesAt(arguments, "path") {
		from := textOf(value)
		add("write_file", from)
		add("edit_file", from)
		for _, to := range valuesAt(arguments, "to") {
			inside, held := path.Join(textOf(to), path.Base(from)), guardedBelow(from, rules) // to may be a folder
			add("read_file", append(held, from)...)
			add("write_file", slices.Concat(held, guardedBelow(inside, rules), []string{textOf(to), inside})...)
		}
	}
	return accesses
}

// guardedBelow returns the rules' paths that move with a folder. Each matches itself.
func guardedBelow(folder string, rules []rule) (paths []string) {
	for _, r := range rules {
		for _, pattern := range r.Args["path"] {
			if r.Action != pluginapi.Allow && strings.HasPrefix(strings.ToLower(pattern), strings.ToLower(path.Clean(folder))+"/") {
				paths = append(paths, pattern)
			}
		}
	}
	return paths
}
