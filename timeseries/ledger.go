package timeseries

import (
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/dense"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/table"
)

const none = -1 // no row, or no identity

// A ledger keeps the rows of a revised stream, so that panes can be refolded.
//
// A row's identity is its row key or, with no row key, its group for as long as
// it is that group's newest. A row that has lost its identity is final.
//
// Every version of a row gets a number of its own, which is not used again
// before the next batch, and only a row that has never been folded is overwritten.
// So a fold that has been asked for can be put off, and still sees the rows as they
// were. Numbers are found by a hand that goes round the records: sealing a pane then
// costs nothing per row, and the records, the arguments and the identities are all
// walked in order instead of at random.
type ledger struct {
	set      *aggregate.Set
	byRowKey bool
	finals   bool // the input's Final signals name rows by that key
	marking  bool // panes are folded more than once
	chaining bool // rows join chains
	shedding bool // no row can come to lie before a final one in a pane

	identity   []string
	identityAt []int
	identities *keys.Index
	holder     []int32 // by identity: its last row, which may be in use no more

	arguments  *rows.Store // by row
	records    []record
	chains     []chain // these two by a pane's slot
	panes      []*pane
	live, hand int
	removed    int32

	// Of the rows in the batch:
	flags   flags.Reader
	ops     []int32
	ids     []int32
	numbers []int32

	found, spare []int32 // the numbers last found, and those of them that are left
	forgotten    []int32

	folder
}

type record struct {
	time, arrival int64
	slot          aggregate.Slot // of its pane, or None
	generation    uint32         // the chain's, when the row was put in the pane
	id            int32
	previous      int32 // in its chain, or listed
}

func (l *ledger) inUse(row int32) bool {
	r := &l.records[row]
	return r.generation == l.chains[r.slot].generation
}

func (l *ledger) paneOf(row int32) *pane { return l.panes[l.records[row].slot] }

func newLedger(set *aggregate.Set, in *table.Schema, revision table.Revision) (*ledger, error) {
	l := &ledger{set: set, byRowKey: revision.Keyed(), identity: revision.Group}
	l.chains = []chain{aggregate.None: {generation: 1}} // which no record has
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
func (l *ledger) read(b table.Batch, arguments []*column.Vector) {
	const fewest = 64 // numbers that are found at a time, so that single rows share the cost
	if len(l.spare) < b.Len() {
		l.number(max(b.Len(), fewest))
	}
	if l.numbers, l.spare = l.spare[:b.Len()], l.spare[b.Len():]; b.Len() == 1 {
		l.arguments.PutRow(l.numbers[0], arguments, 0)
	} else {
		l.arguments.Put(l.numbers, arguments, nil)
	}
	l.ops, l.ids = l.flags.Read(arguments[len(arguments)-1]), l.identities.Assign(b.Columns(), l.identityAt)
	if n := l.identities.Cap(); n > len(l.holder) {
		l.holder = grow.To(l.holder, n, none)
	}
}

// number finds n spare records, which are not in use, and forgets their identities.
// A third of all are kept free, so that the hand does not have far to go.
func (l *ledger) number(n int) {
	if needed := l.live + n; len(l.records) < needed+needed/2 {
		l.hand = len(l.records)
		l.records = grow.To(l.records, needed+3*needed/4+1, record{id: none})
		l.arguments.Grow(len(l.records))
	}
	l.found, l.forgotten = grow.Scratch(l.found, n), grow.Scratch(l.forgotten, n)
	for found := 0; found < n; {
		var more int
		l.hand, more = findUnused(l.found[found:], l.records, l.chains, l.hand%len(l.records))
		found += more
	}
	l.spare = l.found
	l.identities.Remove(disown(l.forgotten, l.found, l.records, l.holder)...)
}

// findUnused goes from hand until found is full or the records end, and returns
// where it stopped and how many it has found.
//
//go:noinline
func findUnused(found []int32, records []record, chains []chain, hand int) (stop, n int) {
	for ; uint(hand) < uint(len(records)) && uint(n) < uint(len(found)); hand++ {
		r := &records[hand]
		if found[n] = int32(hand); r.generation != dense.At(chains, r.slot).generation {
			n++
		}
	}
	return hand, n
}

// disown returns, in ids, the identities that rows were the last to have.
//
//go:noinline
func disown(ids, rows []int32, records []record, holder []int32) []int32 {
	var n int32
	for _, row := range rows {
		if id := dense.At(records, row).id; id != none {
			if held := dense.At(holder, id); *held == row || *held == none {
				*held, *dense.At(ids, n) = none, id
				n++
			}
		}
	}
	return ids[:n]
}

func (l *ledger) forget(id int32) {
	l.holder[id] = none
	l.identities.Remove(id)
}

// held returns the row that has an identity, or none.
func (l *ledger) held(id int32) int32 {
	if row := l.holder[id]; row != none && l.inUse(row) {
		return row
	}
	return none
}

// isFinal reports whether a row has lost its identity.
func (l *ledger) isFinal(row int32) bool {
	id := l.records[row].id
	return id == none || l.holder[id] != row
}

// skip notes that row i of the batch is not kept.
func (l *ledger) skip(i int) { l.records[l.numbers[i]] = record{id: l.ids[i]} }

// keep writes the record of a row that is being put in a pane's book.
func (l *ledger) keep(row, id int32, p *pane, time, arrival int64) {
	r := &l.records[row]
	r.time, r.arrival, r.id, r.previous, l.holder[id] = time, arrival, id, listed, row
	l.move(row, p)
	l.live++
}

func (l *ledger) move(row int32, p *pane) {
	l.records[row].slot, l.records[row].generation = p.slot, l.chains[p.slot].generation
}

// release notes that a row has been taken out of its pane.
func (l *ledger) release(row int32) {
	l.records[row].slot, l.records[row].generation = aggregate.None, 0
	l.live--
}

func (l *ledger) size() int {
	const inBook = 8 // a row's place in its pane's list, with room to spare
	return l.identities.Size() + l.arguments.Size() + cap(l.records)*(int(unsafe.Sizeof(record{}))+inBook) + 4*cap(l.holder) +
		cap(l.chains)*int(unsafe.Sizeof(chain{})) + 8*cap(l.panes)
}
