// Command time tells the time in any zone, and converts times between zones.
package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	Zone string `json:"zone,omitempty" description:"The user's time zone. By default TZ if that is granted, or else UTC."`
}

type args struct {
	Zone string `json:"zone,omitempty" description:"e.g. Asia/Tokyo; default: the user's."`
	Time string `json:"time,omitempty" description:"ISO 8601 or Unix seconds; default: now."`
	From string `json:"from,omitempty" description:"The zone that time is in."`
	Add  string `json:"add,omitempty" description:"e.g. 90d or -1h30m"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) error {
	p.Description = "Tells the time, and converts it between time zones."
	pluginapi.AddTool(p, "get_time", "Get the date and time in a zone, or convert one.", c.getTime)
	_, err := findZone(cmp.Or(c.Zone, "UTC"))
	return err
})

func (c config) getTime(_ *pluginapi.Call, a args) (string, error) {
	zone, err := findZone(cmp.Or(a.Zone, c.Zone, strings.TrimPrefix(os.Getenv("TZ"), ":"), "UTC"))
	if err != nil {
		return "", err
	}
	from := zone
	if a.From != "" {
		if from, err = findZone(a.From); err != nil {
			return "", err
		}
	}
	moment, note, err := parseTime(strings.TrimSpace(a.Time), from)
	if err == nil {
		moment, err = add(moment.In(zone), strings.ReplaceAll(a.Add, " ", ""))
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s, Unix %d%s", moment.Format(time.RFC3339+" Monday"), zone, moment.Unix(), note), nil
}

func parseTime(text string, zone *time.Location) (moment time.Time, note string, err error) {
	now := time.Now().In(zone)
	if text == "" || text == "now" {
		return now, "", nil
	}
	// Fewer digits are more likely a year or a date than a moment of 1970 to 1973.
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) >= 9 && len(text) <= 11 {
		return time.Unix(seconds, 0), "", nil
	}
	full := strings.Replace(text, " ", "T", 1)
	if colon := strings.IndexByte(text, ':'); colon == 1 || colon == 2 {
		full = now.Format("2006-01-02T") + text
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, offset := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if moment, err := time.Parse(layout+offset, full); err == nil {
				return moment, "", nil
			}
		}
		if clock, err := time.Parse(layout, full); err == nil {
			return onClocksOf(zone, clock)
		}
	}
	return moment, "", fmt.Errorf("%q is not a time like 2026-03-08T14:30, 2026-03-08T14:30:00+09:00, 14:30 or 1772980200", text)
}

// onClocksOf finds when a zone's clocks show a reading. Around a change of
// offset that is never, or twice.
func onClocksOf(zone *time.Location, clock time.Time) (moment time.Time, note string, err error) {
	var found []time.Time
	for _, days := range []int{-1, 1} {
		_, offset := clock.AddDate(0, 0, days).In(zone).Zone()
		candidate := clock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := candidate.Zone(); actual == offset {
			found = append(found, candidate)
		}
	}
	if len(found) == 0 {
		return moment, "", fmt.Errorf("%s does not exist in %s: the clocks skip it", clock.Format(time.DateTime), zone)
	}
	if later := found[len(found)-1]; !later.Equal(found[0]) {
		note = " (that time occurs twice; this is the first, and the second is " + later.Format(time.RFC3339) + ")"
	}
	return found[0], note, nil
}

// add counts days on the calendar, so that they keep the time of day.
func add(moment time.Time, amount string) (time.Time, error) {
	rest, negative := strings.CutPrefix(strings.TrimPrefix(amount, "+"), "-")
	daysText, clockText, hasDays := strings.Cut(rest, "d")
	if !hasDays {
		daysText, clockText = "0", rest
	}
	days, daysErr := strconv.Atoi(daysText)
	duration, err := time.ParseDuration(cmp.Or(clockText, "0"))
	if err != nil || daysErr != nil {
		return moment, fmt.Errorf("%q is not an amount like 90d, 1d12h or -30m", amount)
	}
	if negative {
		days, duration = -days, -duration
	}
	if days != 0 { // even zero days would pick anew between two equal readings
		moment = moment.AddDate(0, 0, days)
	}
	return moment.Add(duration), nil
}

func main() {}
