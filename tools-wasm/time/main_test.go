package main

import (
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func TestConversions(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"zone":"Asia/Tokyo"}`)
	for arguments, want := range map[string]string{
		`{"time":"2026-01-01T00:00:00Z"}`:                                "2026-01-01T09:00:00+09:00 Thursday Asia/Tokyo, Unix 1767225600",
		`{"time":"1767225600","zone":"UTC+5:30"}`:                        "2026-01-01T05:30:00+05:30 Thursday UTC+05:30",
		`{"time":"2026-07-01 09:00","from":"new york","zone":"London"}`:  "2026-07-01T14:00:00+01:00 Wednesday Europe/London",
		`{"time":"2026-03-07T12:00","zone":"US/Eastern","add":"1d"}`:     "2026-03-08T12:00:00-04:00",
		`{"time":"2026-03-07T12:00","zone":"US/Eastern","add":"24h"}`:    "2026-03-08T13:00:00-04:00",
		`{"time":"2026-03-01","zone":"utc","add":"-1d1h"}`:               "2026-02-27T23:00:00Z",
		`{"time":"2026-11-01T01:30","zone":"America/New_York"}`:          "the second is 2026-11-01T01:30:00-05:00",
		`{"time":"2026-11-01T01:30:00-05:00","zone":"America/New_York"}`: "2026-11-01T01:30:00-05:00",
		`{"time":"9:05","zone":"-3"}`:                                    "T09:05:00-03:00",
		`{"time":"2026-03-08T02:30","zone":"America/New_York"}`:          "error: 2026-03-08 02:30:00 does not exist",
		`{"time":"2026-02-30"}`:                                          `error: "2026-02-30" is not a time`,
		`{"time":"20260101"}`:                                            "is not a time",
		`{"zone":"Local"}`:                                               "is not a time zone",
		`{"zone":"Mars/Base"}`:                                           "is not a time zone",
		`{"add":"2 weeks"}`:                                              "is not an amount",
	} {
		got, err := h.Tool("get_time", arguments)
		if err != nil {
			got = "error: " + err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

func TestNowInGrantedZone(t *testing.T) {
	t.Setenv("TZ", "Asia/Kathmandu")
	before := time.Now().Truncate(time.Second)
	got, err := plugintest.Load(t, plugin, "").Tool("get_time", "{}")
	stamp, _, _ := strings.Cut(got, " ")
	if now, _ := time.Parse(time.RFC3339, stamp); err != nil || now.Before(before) || now.After(time.Now()) || !strings.HasSuffix(stamp, "+05:45") {
		t.Errorf("got %q, %v", got, err)
	}
}
