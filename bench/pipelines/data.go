package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/digest"
	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

type event struct {
	key, cents, size int32
	null, bust       bool
	time, id         int64
	arrival          int
}

// typicalPrice is near the middle of the prices, and no sum of a few of them comes close to it.
// So rounding cannot put a value on one side of it in weir and on the other in a peer.
const typicalPrice = 100.00137

// events makes the rows of a job's nth feed. Each key's price is a random walk in cents.
func (f feed) events(nth int) []event {
	r := rand.New(rand.NewPCG(f.seed, uint64(1+nth)))
	nextKey := f.keyChooser(r)
	cents, counts := make([]int32, f.keys), make([]int64, f.keys)
	for key := range cents {
		cents[key] = 10_000 + int32(key*37%101-50)*100*int32(min(key, 1))
	}
	events := make([]event, f.rows)
	open := make([]bool, f.rows) // the row is an original that has not been cancelled
	// Times are whole microseconds plus the feed's number, so no two feeds share one.
	now, id := time.Date(2026, 1, 5, 9, 30, 0, nth, time.UTC).UnixNano(), int64(0)
	for i := range events {
		now += 1000 * (1 + r.Int64N(int64(2e6/f.pace.perSecond)))
		e := event{time: now, size: 1 + r.Int32N(499), null: r.Float64() < f.nulls}
		earlier, kind := i-1-r.IntN(f.reach), r.Float64()
		for earlier >= 0 && earlier < i && !open[earlier] {
			earlier++
		}
		switch {
		case earlier < 0 || earlier == i || kind >= f.resent+f.corrected+f.deleted:
			e.key = nextKey(i)
			cents[e.key] = max(100, cents[e.key]+r.Int32N(5)-2)
			counts[e.key]++
			id++
			e.cents, e.id, open[i] = cents[e.key], id, true
			if f.rowKey == tuple {
				e.id = counts[e.key]
			}
		case kind < f.resent:
			e = events[earlier]
		default:
			old := events[earlier]
			e.key, e.time, e.id, e.cents = old.key, old.time, old.id, old.cents+r.Int32N(21)-10
			e.bust = kind >= f.resent+f.corrected
			open[earlier] = !e.bust
		}
		events[i] = e
	}
	if f.late > 0 {
		f.delay(r, events)
	}
	return events
}

func (f feed) keyChooser(r *rand.Rand) func(row int) int32 {
	inUse := f.keys
	if f.passing {
		inUse = max(1, f.keys/10)
	}
	zipf := rand.NewZipf(r, 1.1, 1, uint64(inUse-1))
	return func(row int) int32 {
		newest := inUse - 1 + row*(f.keys-inUse)/f.rows
		if f.skewed {
			return int32(newest - int(zipf.Uint64()))
		}
		return int32(newest - r.IntN(inUse))
	}
}

// delay has some events arrive after up to reach later ones.
func (f feed) delay(r *rand.Rand, events []event) {
	for i := range events {
		events[i].arrival = i
		if r.Float64() < f.late {
			events[i].arrival += 1 + r.IntN(f.reach)
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.time, b.time)) })
}

// columns collects a table's columns.
type columns struct {
	fields  []table.Field
	vectors []*column.Vector
}

func (c *columns) add(name string, v *column.Vector) {
	c.fields, c.vectors = append(c.fields, table.Field{Name: name, Type: v.Type()}), append(c.vectors, v)
}

func (c *columns) batch() table.Batch {
	return must(table.NewBatch(must(table.NewSchema(c.fields...)), c.vectors...))
}

func each[T any](events []event, value func(event) T) []T {
	values := make([]T, len(events))
	for i, e := range events {
		values[i] = value(e)
	}
	return values
}

func names(format string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}

func symbols(format string, n int, codes []int32) *column.Vector {
	return must(column.FromCodes(codes, column.NewDictionary(column.Strings(names(format, n)))))
}

// keyColumns starts a table with the events' group keys.
func (f feed) keyColumns(events []event) *columns {
	const sites = 5
	c := new(columns)
	// A prime stride keeps the busiest keys from being neighbours in a dictionary.
	code := func(key int32, n int) int32 { return int32(int64(key) * 7919 % int64(n)) }
	switch f.keyType {
	case symbol:
		c.add("sym", symbols("S%04d", f.keys, each(events, func(e event) int32 { return code(e.key, f.keys) })))
	case text:
		texts := names("device-%07d", f.keys)
		c.add("sym", column.Strings(each(events, func(e event) string { return texts[e.key] })))
	case rising:
		c.add("sym", column.Longs(each(events, func(e event) int64 { return 1_000_000 + int64(e.key) })))
	case scattered:
		c.add("sym", column.Longs(each(events, func(e event) int64 { return int64(digest.Mix(uint64(e.key)) >> 1) })))
	case tuple:
		n := (f.keys + sites - 1) / sites
		c.add("site", column.Longs(each(events, func(e event) int64 { return int64(e.key % sites) })))
		c.add("sym", symbols("S%04d", n, each(events, func(e event) int32 { return code(e.key/sites, n) })))
	}
	return c
}

// numbers returns the names of the DOUBLE columns that width adds. The other one is side.
func (f feed) numbers() []string { return names("v%d", max(0, f.width-1)) }

// trades makes a job's nth feed.
func (f feed) trades(nth int) table.Batch {
	events := f.events(nth)
	c := f.keyColumns(events)
	c.add("time", column.Timestamps(each(events, func(e event) int64 { return e.time })))
	priced := column.Bools(each(events, func(e event) bool { return !e.null })).Bools()
	c.add("price", column.Doubles(each(events, func(e event) float64 { return float64(e.cents) / 100 })).WithValidity(priced))
	if f.longSize {
		c.add("size", column.Longs(each(events, func(e event) int64 { return int64(e.size) })))
	} else {
		c.add("size", column.Doubles(each(events, func(e event) float64 { return float64(e.size) })))
	}
	switch f.rowKey {
	case rising, tuple:
		c.add("id", column.Longs(each(events, func(e event) int64 { return e.id })))
	case text:
		c.add("id", column.Strings(each(events, func(e event) string { return fmt.Sprintf("%016x", digest.Mix(uint64(e.id))) })))
	}
	if f.deleted > 0 {
		c.add("bust", column.Bools(each(events, func(e event) bool { return e.bust })))
	}
	if f.width > 0 {
		c.add("side", symbols("side%d", 2, each(events, func(e event) int32 { return e.size % 2 })))
	}
	for i, name := range f.numbers() {
		c.add(name, column.Doubles(each(events, func(e event) float64 { return float64(digest.Mix(uint64(e.time)+uint64(i))) / math.MaxUint64 })))
	}
	return c.batch()
}
