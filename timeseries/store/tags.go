package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/column"
)

const noTags = "[]"

// Tags returns tags as the tags column holds them: a sorted JSON array without repeats.
func Tags(tags ...string) string {
	if len(tags) == 0 {
		return noTags
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(slices.Compact(slices.Sorted(slices.Values(tags)))) // strings always encode
	return strings.TrimSuffix(text.String(), "\n")
}

// sortTags respells each row of a tags column as Tags does. Null and "" are no tags.
func sortTags(v *column.Vector) (*column.Vector, error) {
	out, spelled := column.NewBuilder(column.String), map[string]string{"": noTags}
	for row := range v.Len() {
		var raw []byte
		if !v.IsNull(row) {
			raw = v.Bytes(row)
		}
		text, ok := spelled[string(raw)]
		if !ok {
			var tags []string
			if err := json.Unmarshal(raw, &tags); err != nil {
				return nil, fmt.Errorf(`column "tags", row %d: %.60q is not a JSON array of strings, such as ["a","b"]`, row, raw)
			}
			text = Tags(tags...)
			spelled[string(raw)] = text
		}
		out.AppendText(text)
	}
	return out.Vector(), nil
}

// tagFilter is tags as they are spelled in an array, quotes included.
type tagFilter []string

func newTagFilter(tags []string) (f tagFilter) {
	for _, tag := range tags {
		array := Tags(tag)
		f = append(f, array[1:len(array)-1])
	}
	return f
}

// matches reports whether an array that Tags made has all of the filter's tags.
func (f tagFilter) matches(array []byte) bool {
	return !slices.ContainsFunc(f, func(tag string) bool {
		for start := 1; start < len(array)-1; {
			end := start + 1
			for ; array[end] != '"'; end++ {
				if array[end] == '\\' {
					end++
				}
			}
			if string(array[start:end+1]) == tag {
				return false
			}
			start = end + 2
		}
		return true
	})
}
