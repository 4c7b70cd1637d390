package openapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

// Every parameter of every operation reads a list that is too long to be kept: hours of work.
func TestReadingStopsWhenItsTimeIsUp(t *testing.T) {
	d, err := Parse([]byte(`{"openapi":"3.1.0","a":{"enum":[` + numbered("%d", 50_000) + `]},` +
		`"b":{"get":{"parameters":[` + numbered(`{"name":"p%d","in":"query","schema":{"$ref":"#/a"}}`, 5000) + `]}},` +
		`"paths":{` + numbered(`"/%d":{"$ref":"#/b"}`, 1000) + "}}"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	if _, tools, err := d.Tools(ctx, strings.ToLower, func(string) bool { return true }); !errors.Is(err, context.DeadlineExceeded) || tools != nil {
		t.Errorf("%d tools, %v", len(tools), err)
	}
}

func TestASmallDocumentCannotCostMuch(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	withBody := func(schema string) string {
		return `"paths":{"/":{"post":{"requestBody":{"content":{"application/json":{"schema":` + schema + "}}}}}}"
	}
	for name, c := range map[string]struct{ members, want string }{
		"merges":     {"a: &a {" + numbered("k%d: 1", 1100) + "}, b: [" + numbered("{<<: *a, n: %d}", 1000) + "]", "merges"},
		"references": {`"a":{"default":"` + long + `"},` + withBody(`{"properties":{`+numbered(`"p%d":{"$ref":"#/a"}`, 260)+"}}"), "256 MiB"},
		"variables":  {`"servers":[{"url":"` + strings.Repeat("{a}", 260) + `","variables":{"a":{"default":"` + long + `"}}}],` + withBody("{}"), "256 MiB"},
		"one server": {`"servers":[{"url":"` + long + `"}],"paths":{` + numbered(`"/%d":{"get":{}}`, 260) + "}", "256 MiB"},
	} {
		d, err := Parse([]byte(`{"openapi":"3.1.0",` + c.members + "}"))
		if err == nil {
			_, _, err = d.Tools(t.Context(), strings.ToLower, func(string) bool { return true })
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
