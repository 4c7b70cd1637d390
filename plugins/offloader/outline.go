package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/plugins/internal/clip"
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
func (sh *shape) outline(out *strings.Builder, indent, label string, of int, level detail) {
	out.WriteString(indent + label + ": " + sh.describe(level))
	if n := sh.count(); n < of {
		out.WriteString(" (in " + clip.Number(n) + " of " + clip.Number(of) + ")")
	}
	out.WriteByte('\n')
	for inner := sh; inner != nil; inner = inner.item {
		if entries := inner.entries(); entries != nil {
			entries.outline(out, indent+" ", "each of the keys "+inner.keyList(), 0, level)
			continue
		}
		for _, field := range inner.fields {
			field.outline(out, indent+" ", fieldName(field.name), inner.objects.count, level)
		}
	}
}

func (sh *shape) keyList() string {
	var names []string
	for _, field := range sh.fields[:min(len(sh.fields), keysShown)] {
		names = append(names, quote(field.name))
	}
	if len(sh.fields) > keysShown {
		names = append(names, "… ("+rangeOf(sh.objects)+" keys)")
	}
	return strings.Join(names, ",")
}

func (sh *shape) describe(level detail) string {
	var kinds []string
	add := func(present bool, kind string, details func() string) {
		if present && level == withValues && details != nil {
			kinds = append(kinds, kind+" "+details())
		} else if present {
			kinds = append(kinds, kind)
		}
	}
	add(sh.objects.count > 0, "object", nil)
	if sh.item != nil {
		kinds = append(kinds, "array["+rangeOf(sh.arrays)+"] of "+sh.item.describe(level))
	} else {
		add(sh.arrays.count > 0, "array["+rangeOf(sh.arrays)+"]", nil)
	}
	add(sh.strings.count > 0, "string", sh.describeStrings)
	add(sh.numbers.count > 0, "number", sh.describeNumbers)
	if sh.booleans == 1 && sh.count() == 1 {
		add(true, "boolean", func() string { return compact(sh.literals[0]) })
	} else {
		add(sh.booleans > 0, "boolean", nil)
	}
	add(sh.nulls > 0, "null", nil)
	return strings.Join(kinds, " or ")
}

// enumeration lists a few values that come again and again, or a single one.
func enumeration[T any](distinct []T, count int, write func(T) string) (string, bool) {
	if len(distinct) > maxEnumeration || len(distinct) > 3 && 2*len(distinct) > count {
		return "", false
	}
	written := make([]string, len(distinct))
	for i, value := range distinct {
		written[i] = write(value)
	}
	list := strings.Join(written, "|")
	return list, clip.Fits(list, enumerationTokens)
}

func (sh *shape) describeStrings() string {
	short := !slices.ContainsFunc(sh.texts, func(text string) bool { return !clip.Fits(text, valueTokens) })
	if list, ok := enumeration(sh.texts, sh.strings.count, quote); ok && short {
		return list
	}
	return "of " + rangeOf(sh.strings) + " chars"
}

func (sh *shape) describeNumbers() string {
	if list, ok := enumeration(sh.literals, sh.numbers.count, compact); ok && sh.booleans == 0 {
		return list
	}
	const exactBelow = 1 << 53
	bounds := compact(sh.numbers.min) + ".." + compact(sh.numbers.max)
	if max(-sh.numbers.min, sh.numbers.max) >= exactBelow {
		return "about " + bounds
	}
	return bounds
}

// names writes the fields alone, to a depth, as in {total,users[{id,name}]}.
func (sh *shape) names(depth int) string {
	text := ""
	if len(sh.fields) > 0 && depth == 0 {
		text = "{…}"
	} else if entries := sh.entries(); entries != nil && entries.objects.count > 0 {
		text = "{*" + entries.names(depth-1) + "}"
	} else if len(sh.fields) > 0 {
		var fields []string
		for _, field := range sh.fields {
			fields = append(fields, fieldName(field.name)+field.names(depth-1))
		}
		if sh.rest != nil {
			fields = append(fields, "…")
		}
		text = "{" + strings.Join(fields, ",") + "}"
	}
	if sh.item != nil {
		text += "[" + sh.item.names(depth) + "]"
	}
	return text
}

func rangeOf(s span[int]) string {
	if s.min == s.max {
		return strconv.Itoa(s.min)
	}
	return strconv.Itoa(s.min) + ".." + strconv.Itoa(s.max)
}

func compact(value any) string {
	text, _ := gojq.Marshal(value) // it has no errors
	return string(text)
}

func quote(text string) string { return compact(clip.Short(text, 5*valueTokens)) }

// fieldName writes a key as it has to stand after a dot in jq.
func fieldName(name string) string {
	plain := name != "" && !isDigit(name[0]) && len(name) < 100 && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	if plain {
		return name
	}
	return quote(name)
}
