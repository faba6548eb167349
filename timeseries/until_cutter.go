package timeseries

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/tuning"
)

// A cutter finds the rows that end bars.
//
// Whether a row does depends on where its bar began, and so on every row before it. To work
// a column at a time all the same, the cutter looks ahead. In each round it adds some of each
// key's rows as if none ended the bar, and computes the condition after every one. It keeps
// the rows up to the first that does, and starts the next round from there:
//
//	sizes      60   50   30   70   20       until: sum(size) >= 100
//	round 1    60  110  140                 the 50 ends a bar, and the 30 was added in vain
//	round 2              30  100            the 70 ends a bar
//	round 3                        20
//
// It looks as far as the key's last bar was long, and then a quarter further each time, so the
// rows added in vain are at most about as many as the others.
//
// The usual condition is that one statistic reaches a number. That takes a single pass.
type cutter struct {
	set       *aggregate.Set
	calls     []*term.Term
	condition *term.Program
	index     *keys.Index
	byKey     []cutting
	limit     float64 // that number, or NaN

	argumentAt []int             // where the set's arguments are among the step's
	keyColumns []*column.Builder // nil where the condition does not read one
	bounds     [][2]int          // an input that is a bound of the bar, and the one that computes it

	next           []int32 // by row: its key's next, or none
	active, ids    []int32
	taken, takenTo []int32 // the rows of a round, and where each key's end
	gathered       []*column.Builder
	vectors        []*column.Vector
	inputs         []*column.Vector
	places         []int64
}

// cutting is where a key stands in its open bar.
type cutting struct {
	slot           aggregate.Slot
	head           int32 // its first row that is yet to be cut, or none
	rows, expected int
}

func (c *cutter) findArguments(all []*term.Term) {
	for _, argument := range c.set.Arguments() {
		c.argumentAt, c.gathered = append(c.argumentAt, slices.Index(all, argument)), append(c.gathered, column.NewBuilder(argument.Type))
	}
	c.vectors = make([]*column.Vector, len(c.gathered))
}

// restart empties a key's open bar.
func (c *cutter) restart(key int32) {
	k := &c.byKey[key]
	if k.slot != aggregate.None {
		c.set.Release(k.slot)
	}
	k.slot, k.rows = aggregate.None, 0
}

// cut takes a row for each of keys, starting with row from of the step's arguments, and sets
// ends for those that end a bar.
func (c *cutter) cut(arguments []*column.Vector, places []int64, from int, keys []int32, ends []bool) error {
	if !math.IsNaN(c.limit) {
		c.cutAtLimit(arguments, places, from, keys, ends)
		return nil
	}
	clear(ends)
	c.next, c.active = grow.Scratch(c.next, len(keys)), c.active[:0]
	for row := len(keys) - 1; row >= 0; row-- {
		k := &c.byKey[keys[row]]
		if k.head == none {
			c.active = append(c.active, keys[row])
		}
		c.next[row], k.head = k.head, int32(row)
	}
	for len(c.active) > 0 {
		c.lookAhead(int32(from))
		met, err := c.evaluate(arguments, places)
		if err != nil {
			return fmt.Errorf("until: %w", err)
		}
		c.keep(met, int32(from), ends)
	}
	return nil
}

// limitOf returns the number that the set's one statistic must reach to meet a condition, or NaN
// if it is of another form.
func (c *cutter) limitOf(condition *term.Term) float64 {
	isNumber := func(t *term.Term) bool { return t.Type == column.Double || t.Type == column.Long }
	call, spelling := c.calls[0], condition.Written().Spelling()
	// Other arguments would be decoded whole for each run of rows.
	if len(c.calls) > 1 || slices.ContainsFunc(c.keyColumns, func(b *column.Builder) bool { return b != nil }) ||
		!isNumber(call) || slices.ContainsFunc(call.Args, func(t *term.Term) bool { return !isNumber(t) }) ||
		!c.set.CanAddUpTo() || !tuning.FastPaths() {
		return math.NaN()
	}
	relation, rest, _ := strings.Cut(spelling, "("+call.Spelling()+", ")
	limit, err := strconv.ParseFloat(strings.TrimSuffix(rest, ")"), 64)
	switch {
	case err != nil, math.Abs(limit) >= 1<<53: // past that, a LONG does not compare as a DOUBLE does
	case relation == ">=":
		return limit
	case relation == ">":
		return math.Nextafter(limit, math.Inf(1))
	}
	return math.NaN()
}

func (c *cutter) cutAtLimit(arguments []*column.Vector, places []int64, from int, keys []int32, ends []bool) {
	c.ids = grow.Scratch(c.ids, len(keys))
	for i, key := range keys {
		k := &c.byKey[key]
		if k.slot == aggregate.None {
			k.slot = c.set.New()
		}
		c.ids[i] = k.slot
	}
	c.vectors = rowstate.PickInto(c.vectors, arguments, c.argumentAt)
	c.set.Bind(c.vectors, places, places)
	c.set.AddUpTo(c.limit, from, c.ids, ends)
}

func (c *cutter) lookAhead(from int32) {
	set, taken, next := c.set, c.taken[:0], c.next
	c.takenTo = c.takenTo[:0]
	for _, key := range c.active {
		k := &c.byKey[key]
		if k.slot == aggregate.None {
			k.slot = set.New()
		}
		n := k.expected - k.rows
		if n <= 0 {
			n = k.rows/4 + 2
		}
		for row := k.head; row != none && n > 0; row, n = next[row], n-1 {
			set.Add(k.slot)
			set.Emit(k.slot)
			taken = append(taken, from+row)
		}
		c.takenTo = append(c.takenTo, int32(len(taken)))
	}
	c.taken = taken
}

// evaluate returns whether the condition is met after each row that was taken.
func (c *cutter) evaluate(arguments []*column.Vector, places []int64) (column.Bitmap, error) {
	for i, b := range c.gathered {
		b.Reset()
		b.AppendRows(arguments[c.argumentAt[i]], c.taken)
		c.vectors[i] = b.Vector()
	}
	c.places = grow.Scratch(c.places, len(c.taken))
	simd.Gather64(c.places, places, c.taken)
	c.set.Bind(c.vectors, c.places, c.places)
	for call, r := range c.set.Run() {
		c.inputs[len(c.inputs)-len(c.calls)+call] = r.Finish()
	}
	c.set.Begin()
	for _, bound := range c.bounds {
		c.inputs[bound[0]] = c.inputs[bound[1]]
	}
	for at, b := range c.keyColumns {
		if b != nil {
			c.ids = c.ids[:0]
			for i, key := range c.active {
				c.ids = grow.To(c.ids, int(c.takenTo[i]), key)
			}
			b.Reset()
			c.index.AppendColumn(b, at, c.ids)
			c.inputs[at] = b.Vector()
		}
	}
	met, err := c.condition.Eval(len(c.taken), c.inputs)
	if err != nil {
		return nil, err
	}
	return met[0].Bools(), nil
}

// keep accepts each key's rows up to the first that meets the condition.
func (c *cutter) keep(met column.Bitmap, from int32, ends []bool) {
	first, active := 0, c.active[:0]
	for i, key := range c.active {
		k, at, last := &c.byKey[key], first, int(c.takenTo[i])-1
		for at < last && !met.Get(at) {
			at++
		}
		row := c.taken[at] - from
		k.rows, k.head, first = k.rows+at-first+1, c.next[row], last+1
		if met.Get(at) {
			ends[row], k.expected = true, k.rows
			c.restart(key)
		}
		if k.head != none {
			active = append(active, key)
		}
	}
	c.active = active
}

func (c *cutter) size() int { return c.set.Size() + grow.Bytes(c.byKey) }
