package main

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// maxDecoded bounds the memory of a query's input, so that the guest refuses
// before it runs out under the default limit of 512 MiB.
const maxDecoded = 300 << 20

var errTooManyValues = fmt.Errorf("as jq values this content would take over %d MiB, the limit for query; use pattern, line_range or offset", maxDecoded>>20)

// What values take in a Go heap, beside the text that strings point into.
const (
	valueBytes = 16
	arrayBytes = 24
)

func objectBytes(members int) int {
	const header, slot = 48, 36
	if members <= 8 {
		return header + 8*slot
	}
	return header + slot<<bits.Len(uint(members*8/7))
}

// decode returns a query's input: a JSON value, or an array of the rows of JSON
// Lines or CSV.
func decode(text string) (any, error) {
	s := jsonscan.New(text)
	first := s.Peek()
	d := decoder{Scanner: s, room: maxDecoded - len(text)}
	for d.More() {
		d.push(d.value())
	}
	switch {
	case s.Err == nil && len(d.items) == 1:
		return d.items[0], nil
	case s.Err == nil && len(d.items) > 1:
		return d.items, nil
	case errors.Is(s.Err, errTooManyValues):
		return nil, s.Err
	}
	if t := csvtable.Find(text); t != nil {
		return decodeTable(t, len(text))
	}
	if first == '{' || first == '[' {
		return nil, fmt.Errorf("this content is not valid JSON (%w); use pattern, line_range or offset", s.Err)
	}
	return nil, errors.New("query needs JSON, JSON Lines or CSV, and this is other text; use pattern, line_range or offset")
}

type decoder struct {
	*jsonscan.Scanner
	room int
	// The members of open arrays and objects wait on these stacks, so that each
	// is allocated once, at its final size.
	items []any
	keys  []string
}

func (d *decoder) spend(bytes int) {
	// Growing a stack leaves its old copies behind.
	if d.room -= bytes; d.room < 2*valueBytes*len(d.items) {
		d.Stop(errTooManyValues)
	}
}

func (d *decoder) value() any {
	base := len(d.items)
	switch d.Peek() {
	case '{':
		keyBase := len(d.keys)
		for more := d.Open('}'); more; more = d.Next('}') {
			d.keys = append(d.keys, d.Key())
			d.push(d.value())
		}
		if d.spend(objectBytes(len(d.keys) - keyBase)); d.Err != nil {
			return nil
		}
		object := make(map[string]any, len(d.keys)-keyBase)
		for i, key := range d.keys[keyBase:] {
			object[key] = d.items[base+i]
		}
		d.keys, d.items = d.keys[:keyBase], d.items[:base]
		return object
	case '[':
		for more := d.Open(']'); more; more = d.Next(']') {
			d.push(d.value())
		}
		array := d.items[base:]
		d.items = d.items[:base]
		if d.spend(arrayBytes + valueBytes*len(array)); d.Err != nil {
			return nil
		}
		return append([]any{}, array...)
	case '"':
		d.spend(valueBytes)
		return d.Quoted()
	}
	d.spend(valueBytes / 2)
	return d.Scalar()
}

func (d *decoder) push(value any) {
	if len(d.items) == cap(d.items) {
		d.items = slices.Grow(d.items, len(d.items)+16) // append's small steps would leave five times as much behind
	}
	d.items = append(d.items, value)
}

// rowOf gives an object or, in a table without a header, an array.
func rowOf(t *csvtable.Table, cells []string) any {
	if t.Header == nil {
		array := make([]any, len(t.Columns))
		for i := range array {
			array[i] = t.Value(cells, i)
		}
		return array
	}
	object := make(map[string]any, len(t.Columns))
	for i := range t.Columns {
		if name := t.Columns[i].Name; name != "" {
			object[name] = t.Value(cells, i)
		}
	}
	return object
}

func decodeTable(t *csvtable.Table, size int) (any, error) {
	if err := t.Survey(nil); err != nil {
		return nil, fmt.Errorf("%w; use pattern, line_range or offset", err)
	}
	if size+t.Rows*(objectBytes(len(t.Columns))+valueBytes*(1+len(t.Columns))) > maxDecoded {
		return nil, errTooManyValues
	}
	rows := make([]any, 0, t.Rows)
	err := t.Each(func(cells []string) { rows = append(rows, rowOf(t, cells)) })
	return rows, err
}
