package tableio

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// jsonFrame finds the objects in JSON Lines, or in arrays of objects.
type jsonFrame struct {
	textscan.JSON
	inArray bool
}

// next takes an object, or what lies between two, from the front of b.
func (j *jsonFrame) next(b []byte, atEOF bool) (n int, isObject bool, err error) {
	if n = textscan.JSONSpaces(b); n > 0 {
		return n, false, nil
	}
	switch {
	case len(b) == 0 && atEOF && j.inArray:
		return 0, false, errors.New("invalid JSON: the array is cut short")
	case len(b) == 0:
		return 0, false, nothingLeft(atEOF)
	case b[0] == ',':
		return 1, false, nil
	case b[0] == ']' && j.inArray:
		j.inArray = false
		return 1, false, nil
	case b[0] == '[' && !j.inArray:
		if !atEOF && 1+textscan.JSONSpaces(b[1:]) == len(b) {
			return 0, false, textscan.ErrIncomplete
		}
		if j.inArray = looksLikeJSON(b); j.inArray {
			return 1, false, nil
		}
	}
	// In an array, the next line need not be the next row, so a fault ends the input.
	if n, err = j.Scan(b, atEOF); err != nil && n > 0 && !j.inArray {
		err = &RowError{Reason: err.Error()}
	}
	return n, err == nil, err
}

func looksLikeJSON(b []byte) bool {
	b = b[textscan.JSONSpaces(b):]
	if rest, isArray := bytes.CutPrefix(b, []byte("[")); isArray {
		rest = rest[textscan.JSONSpaces(rest):]
		return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
	}
	return len(b) > 0 && b[0] == '{'
}

// jsonKeys finds the column of a key. A key in another letter case serves if the
// exact one is absent, but never a single letter: feeds use both t and T.
type jsonKeys struct {
	known  map[string]jsonKey // the columns' names, and other keys that have been seen
	folded map[string]int
	recent []jsonKey // by position in the last object, whose order usually repeats
}

type jsonKey struct {
	name   string
	column int // -1 if there is none
	exact  bool
}

func newJSONKeys(names []string) *jsonKeys {
	k := &jsonKeys{known: map[string]jsonKey{}, folded: map[string]int{}}
	for i, name := range names {
		if k.add(name, i); utf8.RuneCountInString(name) > 1 {
			k.folded[colname.Fold(name)] = i
		}
	}
	return k
}

func (k *jsonKeys) add(name string, column int) {
	k.known[name], k.recent = jsonKey{name, column, true}, k.recent[:0]
}

func (k *jsonKeys) find(position int, key []byte) jsonKey {
	if position < len(k.recent) && k.recent[position].name == string(key) {
		return k.recent[position]
	}
	found, ok := k.known[string(key)]
	if !ok {
		found.name = string(key)
		if found.column, ok = k.folded[colname.Fold(found.name)]; !ok {
			found.column = -1
		}
		// A feed may make up keys without end.
		const mostKept, longestKept = 2 * textscan.MaxCells, 128
		if len(k.known) < mostKept && len(key) <= longestKept {
			k.known[found.name] = found
		}
	}
	if position <= len(k.recent) {
		k.recent = append(k.recent[:position], found)
	}
	return found
}

// jsonSyntax reads objects as rows.
type jsonSyntax struct {
	*rowBuilder
	jsonFrame
	settings  *settings
	keys      *jsonKeys
	members   []int // of each column in the current object, or -1
	toldOfKey bool
}

func newJSONSyntax(s *settings, rows *rowBuilder) *jsonSyntax {
	return &jsonSyntax{rowBuilder: rows, settings: s, keys: newJSONKeys(rows.target.Names()), members: make([]int, len(rows.fields))}
}

func (j *jsonSyntax) plainRows([]byte, int) int { return 0 }

func (j *jsonSyntax) row(b []byte, atEOF bool) (int, error) {
	n, isObject, err := j.next(b, atEOF)
	if !isObject || n > maxRowBytes {
		return n, err
	}
	if !j.match() && len(j.Keys) > 0 {
		return n, &RowError{Reason: fmt.Sprintf("the object has none of the columns, such as %q", j.fields[0].name)}
	}
	for i, member := range j.members {
		f := &j.fields[i]
		if f.null = member < 0 || j.Cells[member].Kind == textscan.Null; f.null {
			continue
		}
		value := j.Cells[member]
		if value.Kind == textscan.Bare {
			err = f.parseWithPoint(value.Text)
		} else {
			err = f.parse(value.Text)
		}
		if err != nil {
			return n, j.badCell(f, value.Text, err)
		}
	}
	j.commit()
	return n, nil
}

// match sets j.members, and reports whether the object has any column.
func (j *jsonSyntax) match() (found bool) {
	for i := range j.members {
		j.members[i] = -1
	}
	for member, name := range j.Keys {
		switch key := j.keys.find(member, name); {
		case key.column >= 0 && (key.exact || j.members[key.column] < 0):
			j.members[key.column], found = member, true
		case key.column < 0 && j.inferred && !j.toldOfKey:
			j.toldOfKey = true
			j.settings.note("key %s is ignored, as is any other that is not in the first rows; declare the columns to read it", quote(name))
		}
	}
	return found
}
