package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v4"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	skillFile      = "SKILL.md"
	maxSkills      = 200
	maxDepth       = 4
	maxFolders     = 2000
	maxSkillBytes  = 1 << 20
	maxFileBytes   = 16 << 20
	maxDescription = 1024 // the specification's
)

type skill struct {
	Name, Description string
	folder, body      string
}

// parsed spares each cycle the YAML of the files that have not changed.
var parsed = map[string]struct {
	stamp string
	skill skill
	err   error
}{}

func skipped(name string) bool {
	return name[0] == '.' && name != ".claude" && name != ".agents" || name == "node_modules" || name == "__pycache__"
}

// find returns the skills in the granted folders, and why others are left out.
func find(granted pluginapi.Folders) (skills []skill, faults []error) {
	level, visited := slices.Concat(granted.Read, granted.Write), 0
	for range maxDepth + 1 {
		var next []string
		for _, folder := range level {
			if visited++; visited > maxFolders || len(skills) == maxSkills {
				return skills, append(faults, fmt.Errorf("it stopped looking at %s: the limit is %d skills in %d folders", folder, maxSkills, maxFolders))
			}
			entries, err := os.ReadDir(folder)
			if err != nil && !errors.Is(err, syscall.ENOTDIR) { // a link may be to a file
				faults = append(faults, fmt.Errorf("%s is left out: a link must lead to a folder within the grant: %w", folder, err))
			}
			at := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), skillFile) })
			if at < 0 {
				for _, entry := range entries {
					if !entry.Type().IsRegular() && !skipped(entry.Name()) {
						next = append(next, filepath.Join(folder, entry.Name()))
					}
				}
				continue
			}
			file := filepath.Join(folder, entries[at].Name())
			s, err := open(file)
			if err == nil && slices.ContainsFunc(skills, func(other skill) bool { return strings.EqualFold(other.Name, s.Name) }) {
				err = fmt.Errorf("another skill is named %s", s.Name)
			}
			if err != nil {
				faults = append(faults, fmt.Errorf("%s is left out: %w", file, err))
			} else {
				skills = append(skills, s)
			}
		}
		level = next
	}
	return skills, faults
}

func read(file string, limit int64) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return os.ReadFile(file)
}

func open(file string) (skill, error) {
	info, err := os.Stat(file)
	if err != nil {
		return skill{}, err
	}
	known := parsed[file]
	if stamp := fmt.Sprint(info.Size(), info.ModTime()); known.stamp != stamp {
		known.skill, known.err = parse(file)
		known.stamp = stamp
		parsed[file] = known
	}
	return known.skill, known.err
}

func parse(file string) (s skill, _ error) {
	data, err := read(file, maxSkillBytes)
	if err == nil {
		data, _, err = textenc.Read(data, "")
	}
	if err != nil {
		return s, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)) + "\n"
	parts := regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?\n)---[ \t]*\n`).FindStringSubmatch(text)
	if parts == nil {
		return s, errors.New("it must begin with a name and a description, between two lines of ---")
	}
	// Other programs take a description with no quotes for text, whatever signs it has, and skills rely on it.
	header := strings.ReplaceAll(parts[1], "\u00A0", " ")
	header = regexp.MustCompile(`(?m)^description:[ \t]+([^\s"'|>#])`).ReplaceAllString(header, "description: >-\n $1")
	if err := yaml.Unmarshal([]byte(header), &s); err != nil {
		return s, err
	}
	s.folder, s.body = filepath.Dir(file), strings.TrimSpace(text[len(parts[0]):])
	line := func(text string, limit int) string {
		return fmt.Sprintf("%.*s", limit, strings.Join(strings.Fields(text), " "))
	}
	if s.Name, s.Description = line(cmp.Or(s.Name, filepath.Base(s.folder)), 64), line(s.Description, maxDescription); s.Description == "" {
		return s, errors.New("it has no description, by which the model would choose it")
	}
	return s, nil
}
