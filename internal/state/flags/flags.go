// Package flags reads and writes status columns.
package flags

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// What a row does. New, Update and Delete are also their codes in Dictionary.
const (
	New int32 = iota
	Update
	Delete
	Unknown // null, or any other text
)

// The codes in ChangelogDictionary.
const (
	Insert       int32 = iota // +I
	UpdateAfter               // +U
	Remove                    // -D
	UpdateBefore              // -U
)

var (
	names      = [...]string{"NEW", "UPDATE", "DELETE"}
	dictionary = column.NewDictionary(column.Strings(names[:]))
	changelog  = column.NewDictionary(column.Strings([]string{"+I", "+U", "-D", "-U"}))
)

// Dictionary returns the dictionary of every status column that weir makes.
// Write one with builder.FillCodes(n, flags.Dictionary()), or with Fill.
func Dictionary() *column.Dictionary { return dictionary }

// ChangelogDictionary returns the dictionary of a changelog's op column.
func ChangelogDictionary() *column.Dictionary { return changelog }

// Fill resets a Symbol builder to the given flags, none of which is Unknown.
func Fill(b *column.Builder, flags []int32) { copy(b.FillCodes(len(flags), dictionary), flags) }

var ones = [...]*column.Vector{one(New), one(Update), one(Delete)}

func one(flag int32) *column.Vector {
	b := column.NewBuilder(column.Symbol)
	Fill(b, []int32{flag})
	return b.Vector()
}

// One returns a status column of one row, whose flag is not Unknown.
func One(flag int32) *column.Vector { return ones[flag] }

// Reason says why a row whose flag is Unknown is rejected.
func Reason(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "the status is null (want NEW, UPDATE or DELETE)"
	}
	return fmt.Sprintf("unknown status %q (want NEW, UPDATE or DELETE)", v.Text(row))
}

// Reader decodes status columns. The zero value is ready to use.
type Reader struct {
	flags  []int32
	byCode codemap.Cache[*column.Dictionary]
}

// Read returns the flag of each row of a Symbol vector. The result is read-only
// and valid until the next Read. It costs nothing for a column that weir made.
func (r *Reader) Read(v *column.Vector) []int32 {
	if v.Dictionary() == dictionary && v.Validity() == nil {
		return v.Codes()
	}
	return r.decode(v)
}

func (r *Reader) decode(v *column.Vector) []int32 {
	known := r.byCode.Bind(v.Dictionary())
	r.flags = grow.Scratch(r.flags, v.Len())
	for i, code := range v.Codes() {
		if known[code] == codemap.Unknown {
			flag := int32(slices.Index(names[:], v.Dictionary().Value(code)))
			if flag < 0 {
				flag = Unknown
			}
			r.byCode.Set(code, flag)
		}
		r.flags[i] = known[code]
		if v.IsNull(i) {
			r.flags[i] = Unknown
		}
	}
	return r.flags
}
