package eval

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

// Rows is the report as a table: a row for each case, with the configs side by side.
func (r Report) Rows(repeat int) [][]string {
	titles, header, total := []string{""}, []string{"case"}, []string{"total"}
	rows := make([][]string, len(r.Configs[0].Runs)/repeat)
	for _, score := range r.Configs {
		titles, header, total = append(titles, score.Config, "", "", ""), append(header, "passed", "tokens in", "out", "time"), append(total, score.cells()...)
		for i, runs := range slices.Collect(slices.Chunk(score.Runs, repeat)) {
			if rows[i] == nil {
				rows[i] = []string{runs[0].Case}
			}
			rows[i] = append(rows[i], scoreOf("", runs).cells()...)
		}
	}
	rows = slices.Concat([][]string{header}, rows, [][]string{total})
	if len(r.Configs) > 1 {
		return slices.Insert(rows, 0, titles)
	}
	return rows
}

func (s Score) cells() []string {
	return []string{fmt.Sprint(s.Passed, "/", len(s.Runs)), fmt.Sprint(s.Usage.InputTokens), fmt.Sprint(s.Usage.OutputTokens), fmt.Sprintf("%.1fs", s.Seconds)}
}

// Findings tells of each run that failed, or that warned.
func (r Report) Findings(repeat int) (paragraphs []string) {
	for _, score := range r.Configs {
		for _, run := range score.Runs {
			title := run.title(repeat)
			if len(r.Configs) > 1 {
				title += " with " + score.Config
			}
			if lines := run.findings(); lines != nil {
				paragraphs = append(paragraphs, run.Verdict()+" "+title+"\n  "+strings.Join(lines, "\n  "))
			}
		}
	}
	return paragraphs
}

// Verdict is "pass" or "FAIL".
func (r Run) Verdict() string {
	if r.Passed {
		return "pass"
	}
	return "FAIL"
}

func (r Run) title(repeat int) string {
	if repeat > 1 {
		return fmt.Sprintf("%s (run %d)", r.Case, r.Repeat)
	}
	return r.Case
}

func (r Run) findings() (lines []string) {
	for _, failure := range r.Failures {
		lines = append(lines, failure.String())
	}
	for _, call := range r.ToolCalls {
		if !r.Passed {
			lines = append(lines, fmt.Sprintf("called %s %s: %s", call.Name, clipped(string(call.Arguments)), call.Outcome))
		}
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return lines
}

func clipped(text string) string {
	if start := fmt.Sprintf("%.500s", text); len(start) < len(text) {
		return fmt.Sprintf("%s… (%d bytes)", start, len(text))
	}
	return text
}

// JUnit is the report as XML, with a suite for each config.
func (r Report) JUnit(repeat int) ([]byte, error) {
	type failure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testcase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		Time    string   `xml:"time,attr"`
		Failure *failure `xml:"failure"`
	}
	type testsuite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Time     string     `xml:"time,attr"`
		Cases    []testcase `xml:"testcase"`
	}
	var all struct {
		XMLName xml.Name    `xml:"testsuites"`
		Suites  []testsuite `xml:"testsuite"`
	}
	for _, score := range r.Configs {
		suite := testsuite{Name: score.Config, Tests: len(score.Runs), Failures: score.Failed, Time: fmt.Sprintf("%.3f", score.Seconds)}
		for _, run := range score.Runs {
			one := testcase{Name: run.title(repeat), Class: score.Config, Time: fmt.Sprintf("%.3f", run.Seconds)}
			if !run.Passed {
				one.Failure = &failure{run.Failures[0].String(), strings.Join(run.findings(), "\n")}
			}
			suite.Cases = append(suite.Cases, one)
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}
