package timeseries

import (
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/aggregate"
	"github.com/weir/weir/internal/flags"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/keys"
	"github.com/weir/weir/internal/rows"
	"github.com/weir/weir/table"
)

const none = -1 // no row, or no identity

// A ledger keeps the rows of a revised stream, so that panes can be refolded.
//
// A row's identity is its row key or, with no row key, its group for as long as
// it is that group's newest. A row that has lost its identity is final.
//
// Every version of a row gets a number of its own, which is not used again
// before the next batch. So a fold that has been asked for can be put off, and
// still sees the rows as they were.
type ledger struct {
	set      *aggregate.Set
	byRowKey bool
	finals   bool // the input's Final signals name rows by that key
	marking  bool // panes are folded more than once
	shedding bool // no row can come to lie before a final one in a pane

	identity   []string
	identityAt []int
	identities *keys.Index
	holder     []int32 // by identity: its row
	loose      []int32 // identities that may have no row

	arguments *rows.Store // by row
	records   []record
	free      []int32

	// Of the rows in the batch:
	flags   flags.Reader
	ops     []int32
	ids     []int32
	numbers []int32

	folder
}

type record struct {
	time, arrival int64
	pane          *pane
	id            int32
}

func newLedger(set *aggregate.Set, in *table.Schema, revision table.Revision) (*ledger, error) {
	l := &ledger{set: set, byRowKey: len(revision.RowKey) > 0, identity: revision.Group}
	if l.byRowKey {
		l.identity, l.finals = revision.RowKey, slices.Equal(revision.RowKey, in.Revision().RowKey)
	}
	at, types, err := in.FindAll(l.identity)
	l.identityAt, l.identities = at, keys.New(types)
	var argumentTypes []column.Type
	for _, argument := range set.Arguments() {
		argumentTypes = append(argumentTypes, argument.Type)
		l.gathered = append(l.gathered, column.NewBuilder(argument.Type))
	}
	l.arguments, l.vectors = rows.New(argumentTypes), make([]*column.Vector, len(argumentTypes))
	return l, err
}

// read numbers the rows of a batch and stores their arguments.
func (l *ledger) read(b table.Batch, arguments []*column.Vector, status *column.Vector) {
	l.ops, l.ids = l.flags.Read(status), l.identities.Assign(b.Columns(), l.identityAt)
	l.holder = grow.To(l.holder, l.identities.Cap(), none)
	reused := max(len(l.free)-b.Len(), 0)
	l.numbers, l.free = append(l.numbers[:0], l.free[reused:]...), l.free[:reused]
	if made := len(l.records); len(l.numbers) < b.Len() {
		l.records = grow.To(l.records, made+b.Len()-len(l.numbers), record{})
		l.arguments.Grow(len(l.records))
		for row := made; row < len(l.records); row++ {
			l.numbers = append(l.numbers, int32(row))
		}
	}
	l.arguments.Put(l.numbers, arguments, nil)
}

// skip gives up the number of row i of the batch, which is not kept.
func (l *ledger) skip(i int) {
	l.free, l.loose = append(l.free, l.numbers[i]), append(l.loose, l.ids[i])
}

// release forgets a row that is no longer in a pane.
func (l *ledger) release(row int32) {
	l.finalize(l.records[row].id)
	l.free = append(l.free, row)
}

// finalize takes an identity from the row that holds it, if any.
func (l *ledger) finalize(id int32) {
	if id != none && l.holder[id] != none {
		l.records[l.holder[id]].id, l.holder[id] = none, none
		l.loose = append(l.loose, id)
	}
}

// tidy forgets the identities that no row holds. It is for between batches.
func (l *ledger) tidy() {
	for _, id := range l.loose {
		if l.holder[id] == none {
			l.identities.Remove(id)
		}
	}
	l.loose = l.loose[:0]
}

func (l *ledger) size() int {
	const listed = 8 // a row's place in its pane's list, with room to spare
	return l.identities.Size() + l.arguments.Size() + cap(l.records)*(int(unsafe.Sizeof(record{}))+listed) +
		4*(cap(l.holder)+cap(l.loose)+cap(l.free))
}
