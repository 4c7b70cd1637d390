package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// detail is how much an outline says about each field.
type detail int

const (
	typesOnly detail = iota
	withValues
)

const (
	valueTokens       = 15
	enumerationTokens = 80
	// Of an object whose keys are data.
	keysShown = 12
)

// outline writes a line for the shape and, indented, for each field below it.
func outline(sh *jsonscan.Shape, out *strings.Builder, indent, label string, of int, level detail) {
	out.WriteString(indent + label + ": " + describe(sh, level))
	if n := sh.Count(); n < of {
		out.WriteString(" (in " + clip.Number(n) + " of " + clip.Number(of) + ")")
	}
	out.WriteByte('\n')
	for inner := sh; inner != nil; inner = inner.Item {
		if entries := inner.Entries(); entries != nil {
			outline(entries, out, indent+" ", "each of the keys "+keyList(inner), 0, level)
			continue
		}
		for _, field := range inner.Fields {
			outline(field, out, indent+" ", fieldName(field.Name), inner.Objects.Count, level)
		}
	}
}

func keyList(sh *jsonscan.Shape) string {
	var keys []string
	for _, field := range sh.Fields[:min(len(sh.Fields), keysShown)] {
		keys = append(keys, quote(field.Name))
	}
	if len(sh.Fields) > keysShown {
		keys = append(keys, "… ("+rangeOf(sh.Objects)+" keys)")
	}
	return strings.Join(keys, ",")
}

func describe(sh *jsonscan.Shape, level detail) string {
	var kinds []string
	add := func(present bool, kind string, details func() string) {
		if present && level == withValues && details != nil {
			kinds = append(kinds, kind+" "+details())
		} else if present {
			kinds = append(kinds, kind)
		}
	}
	add(sh.Objects.Count > 0, "object", nil)
	if sh.Item != nil {
		kinds = append(kinds, "array["+rangeOf(sh.Arrays)+"] of "+describe(sh.Item, level))
	} else {
		add(sh.Arrays.Count > 0, "array["+rangeOf(sh.Arrays)+"]", nil)
	}
	add(sh.Strings.Count > 0, "string", func() string { return describeStrings(sh) })
	add(sh.Numbers.Count > 0, "number", func() string { return describeNumbers(sh) })
	if sh.Booleans == 1 && sh.Count() == 1 {
		add(true, "boolean", func() string { return compact(sh.Literals[0]) })
	} else {
		add(sh.Booleans > 0, "boolean", nil)
	}
	add(sh.Nulls > 0, "null", nil)
	return strings.Join(kinds, " or ")
}

// enumeration lists a few values that come again and again, or a single one.
func enumeration[T any](distinct []T, count int, write func(T) string) (string, bool) {
	if len(distinct) > jsonscan.MaxEnumeration || len(distinct) > 3 && 2*len(distinct) > count {
		return "", false
	}
	written := make([]string, len(distinct))
	for i, value := range distinct {
		written[i] = write(value)
	}
	list := strings.Join(written, "|")
	return list, clip.Fits(list, enumerationTokens)
}

func describeStrings(sh *jsonscan.Shape) string {
	short := !slices.ContainsFunc(sh.Texts, func(text string) bool { return !clip.Fits(text, valueTokens) })
	if list, ok := enumeration(sh.Texts, sh.Strings.Count, quote); ok && short {
		return list
	}
	return "of " + rangeOf(sh.Strings) + " chars"
}

func describeNumbers(sh *jsonscan.Shape) string {
	if list, ok := enumeration(sh.Literals, sh.Numbers.Count, compact); ok && sh.Booleans == 0 {
		return list
	}
	const exactBelow = 1 << 53
	bounds := compact(sh.Numbers.Min) + ".." + compact(sh.Numbers.Max)
	if max(-sh.Numbers.Min, sh.Numbers.Max) >= exactBelow {
		return "about " + bounds
	}
	return bounds
}

// names writes the fields alone, to a depth, as in {total,users[{id,name}]}.
func names(sh *jsonscan.Shape, depth int) string {
	text := ""
	if len(sh.Fields) > 0 && depth == 0 {
		text = "{…}"
	} else if entries := sh.Entries(); entries != nil && entries.Objects.Count > 0 {
		text = "{*" + names(entries, depth-1) + "}"
	} else if len(sh.Fields) > 0 {
		var fields []string
		for _, field := range sh.Fields {
			fields = append(fields, fieldName(field.Name)+names(field, depth-1))
		}
		if sh.Rest != nil {
			fields = append(fields, "…")
		}
		text = "{" + strings.Join(fields, ",") + "}"
	}
	if sh.Item != nil {
		text += "[" + names(sh.Item, depth) + "]"
	}
	return text
}

func rangeOf(s jsonscan.Span[int]) string {
	if s.Min == s.Max {
		return strconv.Itoa(s.Min)
	}
	return strconv.Itoa(s.Min) + ".." + strconv.Itoa(s.Max)
}

func compact(value any) string {
	text, _ := gojq.Marshal(value) // it has no errors
	return string(text)
}

func quote(text string) string { return compact(clip.Short(text, 5*valueTokens)) }

// fieldName writes a key as it has to stand after a dot in jq.
func fieldName(name string) string {
	plain := name != "" && !jsonscan.IsDigit(name[0]) && len(name) < 100 && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	if plain {
		return name
	}
	return quote(name)
}
