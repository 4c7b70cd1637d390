package main

import (
	"runtime"
	"strings"
)

// commandLine is a subcommand with the flags that name the agent.
func (c *common) commandLine(subcommand string) string {
	command := "agenthost " + subcommand
	for _, flag := range [][2]string{{"-c", c.config}, {"--model", c.model}} {
		if flag[1] != "" {
			command += " " + flag[0] + " " + shellWord(flag[1])
		}
	}
	return command
}

// shellWord quotes a value in a command that the user is to copy.
func shellWord(value string) string {
	switch windows := runtime.GOOS == "windows"; {
	case windows && strings.ContainsAny(value, " \t'&;|<>()"): // cmd knows only double quotes
		return `"` + value + `"`
	case !windows && strings.ContainsAny(value, " \t'\"$&;|<>()[]{}*?!#`\\"):
		return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return value
}
