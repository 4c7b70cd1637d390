package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/agenthost/agenthost/internal/base/textfile"
)

const envFile = ".env"

// expand replaces each ${NAME} in s, in one pass. $${ stands for ${.
func expand(s string, getenv func(string) (string, bool)) (expanded string, problems []string) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, "${")
		out.WriteString(before)
		if !found {
			return out.String(), problems
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			s = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || !isVariableName(name) {
			return "", append(problems, "${ starts a variable, written as ${NAME} with no default; for the text itself, write $${")
		}
		value, ok := getenv(name)
		if !ok {
			problems = append(problems, fmt.Sprintf("${%s} is not set; set it in the environment, or add %[1]s=… to the .env beside this file", name))
		}
		out.WriteString(value)
		s = rest
	}
}

// isPlainName reports whether s is made of ASCII letters, digits, _ and -.
func isPlainName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func isVariableName(s string) bool {
	return isPlainName(s) && !strings.Contains(s, "-") && s[0] > '9'
}

// environment holds the variables of a .env file.
type environment map[string]string

func (e environment) lookup(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok {
		return value, true
	}
	value, ok := e[name]
	return value, ok
}

// loadEnv returns a lookup in the real environment, then in the file if it exists.
func loadEnv(file string) (func(string) (string, bool), error) {
	env := environment{}
	// Python users often have a virtual environment by this name.
	if info, err := os.Stat(file); errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir() {
		return env.lookup, nil
	}
	text, err := textfile.Read(file)
	if err != nil {
		return nil, fileError(file, err)
	}
	// godotenv gets one statement at a time: its own errors have no line, and
	// quote the rest of the file.
	var errs []error
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); {
		used, problem := env.define(lines[i:])
		if problem != "" {
			errs = append(errs, &Error{file, i + 1, problem})
		}
		i += used
	}
	return env.lookup, errors.Join(errs...)
}

// define reads the statement that lines start with, and returns its length.
func (e environment) define(lines []string) (used int, problem string) {
	line := strings.TrimSpace(lines[0])
	if line == "" || line[0] == '#' {
		return 1, ""
	}
	separator := strings.IndexAny(line, "=:")
	words := strings.Fields(line[:max(separator, 0)])
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if len(words) != 1 || !isPlainName(strings.ReplaceAll(words[0], ".", "_")) {
		return 1, "want NAME=value, with only letters, digits and _ in the name; a comment starts with #"
	}
	name, afterName := words[0], line[separator+1:]
	source := strings.TrimSpace(afterName)
	used = 1
	switch {
	case source == "" || source[0] == '#' && source != afterName:
		source = ""
	case strings.IndexAny(source, curlyQuotes) == 0:
		return 1, curlyHint
	case source[0] == '"' || source[0] == '\'':
		if source, used, problem = quotedValue(source, lines); problem != "" {
			return used, problem
		}
	}
	e[name], problem = e.evaluate(source)
	return used, problem
}

// quotedValue returns a value with its quotes. It starts with first, the end of
// lines[0], and may go on over the lines after it.
func quotedValue(first string, lines []string) (source string, used int, problem string) {
	quote := first[0]
	if quote == '"' && len(first) > 4 && first[2:4] == `:\` && first[4] != '\\' {
		return "", 1, backslashHint
	}
	for n, line := range lines {
		if n == 0 {
			line = first[1:]
		}
		for i := range len(line) {
			if line[i] != quote || i > 0 && line[i-1] == '\\' {
				continue
			}
			if rest := strings.TrimSpace(line[i+1:]); rest != "" && rest[0] != '#' {
				return "", n + 1, "text follows the closing quote; close the quote at the end of the value, and only there"
			}
			return first[:1] + source + line[:i+1], n + 1, ""
		}
		source += line + "\n"
	}
	return "", len(lines), "the quote is never closed; close it (a backslash just before a quote escapes it)"
}

// evaluate returns the value that source stands for. godotenv sees only the
// variables of its own input and drops others silently, which would cut a
// password at its $. So each gets a marker, which is replaced afterwards.
func (e environment) evaluate(source string) (value, problem string) {
	const marker = "\x00" // never in text
	var input strings.Builder
	if strings.Contains(source, "$") {
		for _, match := range regexp.MustCompile(`\$\(?\{?([A-Z0-9_]+)`).FindAllStringSubmatch(source, -1) {
			fmt.Fprintf(&input, "%s=%s\n", match[1], marker+match[1]+marker)
		}
	}
	parsed, err := godotenv.Unmarshal(input.String() + "value=" + source)
	if err != nil {
		return "", "the value cannot be read; put it in single quotes"
	}
	parts := strings.Split(parsed["value"], marker)
	for i := 1; i < len(parts); i += 2 {
		if found, ok := e.lookup(parts[i]); ok {
			parts[i] = found
		} else if strings.Contains(source, "${"+parts[i]) {
			return "", "the value uses a ${VARIABLE} that is not set; set it above this line, or put the value in single quotes"
		} else {
			parts[i] = "$" + parts[i]
		}
	}
	return strings.Join(parts, ""), ""
}
