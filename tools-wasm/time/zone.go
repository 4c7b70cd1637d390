package main

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a guest cannot read the system's
	"unicode"
)

// findZone takes an IANA name, the city of one, or an offset such as UTC+9.
func findZone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), " ", "_")
	if zone := fixedZone(name); zone != nil {
		return zone, nil
	}
	regions := []string{"America/", "Europe/", "Asia/", "Africa/", "Australia/", "Pacific/", "Atlantic/", "Indian/", "America/Argentina/"}
	for _, region := range append([]string{""}, regions...) {
		for _, spelling := range []string{name, titleCase(name), strings.ToUpper(name)} {
			// A guest's "Local" is UTC, wherever the user is.
			if zone, err := time.LoadLocation(region + spelling); err == nil && zone != time.Local {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not a time zone; give an IANA name such as America/New_York, or an offset such as +05:30", name)
}

func fixedZone(name string) *time.Location {
	offset := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(name), "UTC"), "GMT")
	if len(offset) == 2 || strings.IndexByte(offset, ':') == 2 {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if moment, err := time.Parse(layout, offset); err == nil {
			_, seconds := moment.Zone()
			return time.FixedZone(moment.Format("UTC-07:00"), seconds)
		}
	}
	return nil
}

func titleCase(name string) string {
	previous := '/'
	return strings.Map(func(r rune) rune {
		starts := !unicode.IsLetter(previous)
		if previous = r; starts {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, name)
}
