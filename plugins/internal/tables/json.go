package tables

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

const (
	// An object with more keys, or that lies deeper in a record, stays JSON.
	maxFlattenedFields = 100
	maxFlattenedDepth  = 5
	maxTables          = 50
)

// The cells that a record has before those of its fields.
const (
	positionCell = iota
	linkCell
	keyCell
	ownCells
)

// records calls visit with a scanner before each record.
// The link is the parent row's key, and key the record's own in an object of records.
type records func(visit func(s *jsonscan.Scanner, link, key Value))

// field says where the values at one path in a record go.
type field struct {
	cell     int // or -1
	key      string
	children map[string]*field
	// usual has the children in the order that most records keep.
	usual []*field
	items []*field // of a record that is an array
}

// jsonTable is a table being made from the shape of its records.
type jsonTable struct {
	*Table
	root  field
	cells int
	lists []list
}

// list is a column that holds a JSON array, or an object of records.
type list struct {
	*Column
	shape *jsonscan.Shape
}

type jsonReader struct {
	Set
	names Names
}

func readJSON(name, content string) (Set, error) {
	root, values, err := jsonscan.Survey(content, maxColumns)
	if err != nil {
		return Set{}, fmt.Errorf("this content is not valid JSON (%w)", err)
	}
	r := &jsonReader{names: Names{}}
	top := func(visit func(*jsonscan.Scanner, Value, Value)) {
		for s := jsonscan.New(content); s.More(); {
			visit(s, Value{}, Value{})
		}
	}
	switch inner := recordsIn(root); {
	case values > 1:
		r.add(r.plan(name, root, top, "", false))
	case inner != nil || root.Item != nil:
		r.add(r.plan(name, cmp.Or(inner, root.Item), func(visit func(*jsonscan.Scanner, Value, Value)) {
			members(content, Value{}, visit)
		}, "", root.Item == nil))
	default:
		r.addEnvelope(r.plan(name, root, top, "", false), len(content))
	}
	return r.Set, nil
}

// recordsIn returns the shape of the records in an array, or in an object whose keys are data.
func recordsIn(shape *jsonscan.Shape) *jsonscan.Shape {
	if item := shape.Item; item != nil && shape.Objects.Count == 0 && (len(item.Fields) > 0 || item.Item != nil && item.Item.Item == nil && item.Arrays.Max <= maxFlattenedFields) {
		return item
	}
	if shape.Arrays.Count > 0 || shape.Objects.Count > 1 && shape.Objects.Max < 2 {
		return nil
	}
	return shape.Entries()
}

// members visits the items of an array, or the values of an object.
func members(raw string, link Value, visit func(*jsonscan.Scanner, Value, Value)) {
	s := jsonscan.New(raw)
	opener := s.Peek()
	if opener != '[' && opener != '{' {
		return
	}
	closer := opener + 2
	for more := s.Open(closer); more; more = s.Next(closer) {
		var key Value
		if opener == '{' {
			key = text(s.Key())
		}
		visit(s, link, key)
	}
}

// plan makes a column of each path in the records, and of the link and the key if there are any.
func (r *jsonReader) plan(name string, shape *jsonscan.Shape, each records, link string, keyed bool) *jsonTable {
	t := &jsonTable{Table: &Table{Name: name, Rows: shape.Count()}, cells: ownCells, root: field{cell: -1}}
	if keyed {
		t.Columns = append(t.Columns, &Column{Name: "key", Type: Texts, cell: keyCell})
	}
	switch {
	case len(shape.Fields) > 0:
		t.addFields(&t.root, shape, "", 0)
		if shape.Rest != nil || len(t.Columns) >= maxColumns {
			t.Doubts = append(t.Doubts, "Fields past the first "+clip.Number(maxColumns)+" are left out.")
		}
		if others := shape.Count() - shape.Objects.Count; others > 0 {
			t.Doubts = append(t.Doubts, "It has "+clip.Count(others, "empty row")+" for what is no object.")
		}
	case shape.Item != nil && shape.Arrays.Count == shape.Count() && shape.Arrays.Max <= maxFlattenedFields:
		for i := range shape.Arrays.Max {
			t.root.items = append(t.root.items, &field{cell: t.addColumn("column_"+strconv.Itoa(i+1), Mixed).cell})
		}
	default:
		t.root.cell = t.addColumn("value", typeOf(shape)).cell
	}
	if link != "" {
		t.Columns = append(t.Columns, &Column{Name: link, Type: Mixed, cell: linkCell})
	}
	t.Notes = append(t.Notes, t.Doubts...)
	t.read = func(wanted []int, visit func([]Value)) {
		values, isWanted, position := make([]Value, t.cells), make([]bool, t.cells), 0
		for _, cell := range wanted {
			isWanted[cell] = true
		}
		each(func(s *jsonscan.Scanner, link, key Value) {
			for _, cell := range wanted {
				values[cell] = Value{}
			}
			position++
			values[positionCell], values[linkCell], values[keyCell] = integer(position), link, key
			t.root.read(s, values, isWanted)
			visit(values)
		})
	}
	t.nameColumns()
	return t
}

func (t *jsonTable) addColumn(name string, kind Type) *Column {
	c := &Column{Name: name, Type: kind, cell: t.cells}
	if kind == JSON {
		c.derive = compacted
	}
	t.Columns, t.cells = append(t.Columns, c), t.cells+1
	return c
}

// addFields flattens objects, so that address.city is address_city.
func (t *jsonTable) addFields(into *field, shape *jsonscan.Shape, prefix string, depth int) {
	into.children = map[string]*field{}
	for _, f := range shape.Fields {
		if len(t.Columns) >= maxColumns {
			return
		}
		child, name := &field{cell: -1, key: f.Name}, prefix+cmp.Or(strings.TrimSpace(f.Name), "unnamed")
		into.children[f.Name], into.usual = child, append(into.usual, child)
		if len(f.Fields) > 0 && len(f.Fields) <= maxFlattenedFields && f.Objects.Count+f.Nulls == f.Count() && depth < maxFlattenedDepth && recordsIn(f) == nil {
			t.addFields(child, f, name+"_", depth+1)
			continue
		}
		c := t.addColumn(name, typeOf(f))
		if child.cell = c.cell; c.Type == JSON {
			t.lists = append(t.lists, list{c, f})
		}
	}
}

func typeOf(shape *jsonscan.Shape) Type {
	switch present := shape.Count() - shape.Nulls; {
	case shape.Arrays.Count+shape.Objects.Count > 0:
		return JSON
	case shape.Strings.Count == present:
		return Texts
	case shape.Numbers.Count == present:
		return Numbers
	case shape.Booleans == present:
		return Booleans
	}
	return Mixed
}

// read takes one value from the scanner, and puts what is wanted of it into cells.
func (f *field) read(s *jsonscan.Scanner, cells []Value, wanted []bool) {
	switch first := s.Peek(); {
	case f == nil:
		s.Raw()
	case first == '{' && f.children != nil:
		for i, more := 0, s.Open('}'); more; i, more = i+1, s.Next('}') {
			if key := s.Key(); i < len(f.usual) && f.usual[i].key == key {
				f.usual[i].read(s, cells, wanted)
			} else {
				f.children[key].read(s, cells, wanted)
			}
		}
	case first == '[' && f.items != nil:
		for i, more := 0, s.Open(']'); more; i, more = i+1, s.Next(']') {
			f.items[i].read(s, cells, wanted)
		}
	case f.cell < 0 || !wanted[f.cell]:
		s.Raw()
	case first == '{', first == '[':
		cells[f.cell] = text(s.Raw())
	case first == '"':
		cells[f.cell] = text(s.Quoted())
	default:
		cells[f.cell] = valueOf(s.Scalar())
	}
}

func compacted(v Value) Value {
	var out bytes.Buffer
	if !strings.ContainsAny(v.Text, " \n") || json.Compact(&out, []byte(v.Text)) != nil {
		return v
	}
	return text(out.String())
}

func lengthOf(v Value) Value {
	n := 0
	members(v.Text, Value{}, func(s *jsonscan.Scanner, _, _ Value) {
		s.Raw()
		n++
	})
	return integer(n)
}

// add takes a table into the set, and after it those of the lists of records in its rows.
func (r *jsonReader) add(t *jsonTable) {
	t.Name = r.names.Take(t.Name)
	r.Tables = append(r.Tables, t.Table)
	t.readTexts()
	var key *Column
	for _, l := range t.lists {
		count := t.addHidden(l.Column, "_count", Numbers, lengthOf)
		if recordsIn(l.shape) == nil || len(r.Tables) >= maxTables {
			l.about = append(l.about, count+" is its length")
			continue
		}
		if key == nil {
			key = t.key()
		}
		link := key.Plain
		if one := singular(t.Name); !strings.HasPrefix(fold(link), fold(one)) {
			link = one + "_" + link
		}
		child := r.child(t, l, func(visit func(*jsonscan.Scanner, Value, Value)) {
			t.Scan([]*Column{key, {cell: l.cell}}, func(values []Value) { members(values[1].Text, values[0], visit) })
		}, link)
		column := child.Columns[len(child.Columns)-1]
		column.Type, child.parent, child.parentKey = key.Type, t.Table, key
		l.Hidden = true
		r.add(child)
	}
}

// child plans the table of the records in a list.
func (r *jsonReader) child(parent *jsonTable, l list, each records, link string) *jsonTable {
	name := PlainName(l.shape.Name, "table")
	// One of several such lists must not pass for all of them.
	isTwin := func(other list) bool {
		return other.Column != l.Column && other.shape.Name == l.shape.Name && recordsIn(other.shape) != nil
	}
	if r.names[fold(name)] || slices.ContainsFunc(parent.lists, isTwin) {
		name = parent.Name + "_" + l.Plain
	}
	return r.plan(name, recordsIn(l.shape), each, link, l.shape.Item == nil)
}

// addEnvelope is for one object at the top. If it holds lists of records, they are
// the tables. Otherwise it is a table of one row.
func (r *jsonReader) addEnvelope(t *jsonTable, size int) {
	var cells []Value
	t.read(cellsOf(t.Columns), func(read []Value) { cells = read })
	for _, l := range t.lists {
		if recordsIn(l.shape) != nil && len(r.Tables) < maxTables {
			l.Hidden = true
			r.add(r.child(t, l, func(visit func(*jsonscan.Scanner, Value, Value)) { members(cells[l.cell].Text, Value{}, visit) }, ""))
		}
	}
	if len(r.Tables) == 0 {
		r.add(t)
		r.Partial = true
		return
	}
	var beside []string
	outside := 0
	for _, c := range t.Shown() {
		outside += len(cells[c.cell].Text)
		beside = append(beside, c.Name+": "+clip.Short(cmp.Or(strings.Join(strings.Fields(clip.Head(cells[c.cell].String(), 100)), " "), "null"), 20))
	}
	r.Beside, r.Partial = strings.Join(beside, ", "), 2*outside > size
}

// key returns a column that tells the rows apart: an id of theirs, or else their number.
func (t *jsonTable) key() *Column {
	columns := t.Shown()
	for i, c := range columns {
		name := fold(c.Plain)
		isID := name == "id" || name == "key" || strings.TrimSuffix(strings.TrimSuffix(name, "id"), "_") == fold(singular(t.Name))
		if (isID || i == 0) && (c.Type == Numbers || c.Type == Texts) && t.isUnique(c) {
			return c
		}
	}
	t.addHidden(&Column{Plain: "row", cell: positionCell}, "_id", Numbers, nil)
	c := t.Columns[len(t.Columns)-1]
	c.Hidden = false
	return c
}

func (t *jsonTable) isUnique(c *Column) bool {
	seen := make(map[Value]bool, t.Rows)
	t.Scan([]*Column{c}, func(values []Value) { seen[values[0]] = true })
	return len(seen) == t.Rows && !seen[Value{}]
}

func singular(name string) string {
	if stem, found := strings.CutSuffix(name, "ies"); found {
		return stem + "y"
	}
	return cmp.Or(strings.TrimSuffix(name, "s"), name)
}
