package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

// The columns of a history's rows.
const (
	historyColumns = "id LONG, k SYMBOL, time TIMESTAMP, v DOUBLE"

	idAt, keyAt, timeAt, valueAt = 0, 1, 2, 3
)

// identity is how a history says which row a correction means.
type identity int

const (
	appendOnly identity = iota
	appendOnlyWithID
	byID
	byKey    // the row key is k
	byNewest // there is no row key, and an UPDATE means the newest row of its k
)

// history describes a random input whose folded rows are known.
type history struct {
	identity
	rows  int
	reach int64 // seconds by which rows and corrections may be behind the newest time
	// wild breaks the rules: rows are too late, times are null, and keys return after Final.
	wild bool
}

func (h history) schema(t testing.TB) *table.Schema {
	plain := table.MustSchema(historyColumns)
	switch h.identity {
	case appendOnlyWithID:
		return withRevision(t, plain, table.Revision{RowKey: []string{"id"}})
	case byID:
		return optest.Revised(t, historyColumns+", status SYMBOL", "id")
	case byKey:
		return optest.Revised(t, historyColumns+", status SYMBOL", "k")
	case byNewest:
		return withRevision(t, table.MustSchema(historyColumns+", status SYMBOL"), table.Revision{StatusColumn: "status", Group: []string{"k"}})
	}
	return plain
}

func secondsOf(row model.Row) int64 { return row[timeAt].(time.Time).Unix() }

// generate returns what the input sends, and its folded rows.
func (h history) generate(random *rand.Rand) (steps []step, folded []model.Row) {
	now, final := int64(-20), map[any]bool{}
	send := func(row model.Row, status string) {
		if h.identity >= byID {
			row = append(slices.Clone(row), status)
		}
		steps = append(steps, step{Sent: model.Sent{Row: row}})
	}
	for n := range h.rows {
		now += random.Int64N(3)
		row := model.Row{int64(n), nil, time.Unix(now-random.Int64N(h.reach+1)*random.Int64N(2), 0).UTC(), nil}
		if k := random.IntN(5); k > 0 {
			row[keyAt] = fmt.Sprint("k", k)
		}
		if random.IntN(6) > 0 {
			row[valueAt] = float64(random.IntN(16)) / 4
		}
		if random.IntN(8) == 0 {
			w := time.Unix(now-h.reach*int64(min(1, max(0, byID-h.identity))), 0)
			steps = append(steps, step{Sent: model.Sent{Time: &w}})
		}
		old, dice := h.target(random, folded, row), random.IntN(8)
		if h.wild {
			h.spoil(random, row, now)
		}
		switch {
		case old < 0:
			folded = append(folded, row)
			send(row, "NEW")
		case !h.wild && (final[folded[old][idAt]] || secondsOf(folded[old]) < now-h.reach):
		case dice == 0 && h.identity == byID:
			id := folded[old][idAt].(int64)
			steps, final[id] = append(steps, step{final: &id}), true
		case dice == 1 && h.identity == byID:
			send(model.Row{folded[old][idAt], nil, nil, nil}, "DELETE")
			folded = slices.Delete(folded, old, old+1)
		case dice == 1 && h.identity == byKey:
			send(model.Row{nil, row[keyAt], nil, nil}, "DELETE")
			folded = slices.Delete(folded, old, old+1)
		default:
			if h.identity == byID {
				row[idAt] = folded[old][idAt]
			}
			if dice > 4 {
				row[keyAt] = folded[old][keyAt]
			}
			if dice%2 == 0 {
				row[timeAt] = folded[old][timeAt]
			}
			folded[old] = row
			send(row, "UPDATE")
		}
	}
	return steps, folded
}

// target returns the folded row that the next one is to correct, or -1.
func (h history) target(random *rand.Rand, folded []model.Row, next model.Row) int {
	corrects := random.IntN(2) == 0
	if h.identity == byID && corrects && len(folded) > 0 {
		return len(folded) - 1 - random.IntN(min(len(folded), 6))
	}
	for i, row := range slices.Backward(folded) {
		if row[keyAt] == next[keyAt] && (h.identity == byKey || h.identity == byNewest && corrects) {
			return i
		}
	}
	return -1
}

func (h history) spoil(random *rand.Rand, row model.Row, now int64) {
	switch random.IntN(12) {
	case 0:
		row[timeAt] = nil
	case 1:
		row[timeAt] = time.Unix(now-h.reach-random.Int64N(9), 0).UTC()
	case 2:
		row[idAt] = random.Int64N(row[idAt].(int64) + 1)
	}
}

// foldedColumns returns some columns of the folded rows.
func foldedColumns(t testing.TB, rows table.Rows, names ...string) [][]any {
	t.Helper()
	folded, err := table.Fold(rows)
	require.NoError(t, err)
	schema, err := folded.Schema().Select(names...)
	require.NoError(t, err)
	folded, err = table.NewBinder(schema).Bind(folded)
	require.NoError(t, err)
	return optest.Values(folded)
}

// sameRows compares rows in any order.
func sameRows(t testing.TB, want, got [][]any, what ...any) {
	t.Helper()
	spell := func(rows [][]any) (lines []string) {
		for _, row := range rows {
			lines = append(lines, fmt.Sprintln(row...))
		}
		slices.Sort(lines)
		return lines
	}
	require.Equal(t, spell(want), spell(got), what...)
}
