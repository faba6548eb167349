package live

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// noLimit is the limit of a query that has none.
const noLimit = -1

// query is what a request asks of some rows.
type query struct {
	url.Values
	limit int
}

// parseQuery refuses parameters other than the allowed ones, since ignoring a
// misspelt "where" would give a wrong answer.
func parseQuery(r *http.Request, allowed ...string) (q query, err error) {
	if q.Values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return q, fmt.Errorf("the query is not URL-encoded: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(q.Values)) {
		if !slices.Contains(allowed, name) {
			return q, suggest.Missing("parameter", name, allowed)
		}
		if len(q.Values[name]) > 1 {
			return q, fmt.Errorf("%s is given more than once", name)
		}
	}
	if q.limit = noLimit; q.Has("limit") {
		if q.limit, err = strconv.Atoi(q.Get("limit")); err != nil || q.limit < 0 {
			return q, fmt.Errorf("limit is %q, but must be a whole number from 0", q.Get("limit"))
		}
	}
	return q, nil
}

// A condition is a compiled "where". The zero value passes every row.
type condition struct{ program *expr.Program }

func (q query) condition(schema *table.Schema) (condition, error) {
	if strings.TrimSpace(q.Get("where")) == "" {
		return condition{}, nil
	}
	program, err := expr.Compile(q.Get("where"), schema)
	if err != nil {
		return condition{}, fmt.Errorf("where: %w", err)
	}
	if program.Type() != column.Bool {
		return condition{}, fmt.Errorf("where: it gives a %s, but must be a condition such as price > 10", program.Type())
	}
	return condition{program}, nil
}

// matches returns the numbers of the rows that pass. It goes by chunks, which bounds the
// text that the condition computes, and stops when the client has gone.
func (c condition) matches(ctx context.Context, b table.Batch) ([]int32, error) {
	var rows []int32
	for from := 0; from < b.Len() && ctx.Err() == nil; from += chunkRows {
		some := b.Slice(from, min(from+chunkRows, b.Len()))
		var passes *column.Vector
		if c.program != nil {
			var err error
			if passes, err = c.program.Eval(some); err != nil {
				return nil, fmt.Errorf("where: %w", err)
			}
		}
		for row := range some.Len() {
			if passes == nil || !passes.IsNull(row) && passes.Bools().Get(row) {
				rows = append(rows, int32(from+row))
			}
		}
	}
	return rows, ctx.Err()
}

// filter returns the numbers of the rows that pass "where".
func (q query) filter(ctx context.Context, b table.Batch) ([]int32, error) {
	where, err := q.condition(b.Schema())
	if err != nil {
		return nil, err
	}
	return where.matches(ctx, b)
}

// sort puts some rows of b in the order of "sort". Rows that tie keep theirs.
func (q query) sort(b table.Batch, rows []int32) ([]int32, error) {
	text := q.Get("sort")
	if text == "" {
		return rows, nil
	}
	terms := []string{text}
	if name, _ := order.Split(text); b.Schema().Index(name) < 0 { // a name may hold a comma
		terms = strings.Split(text, ",")
		for i := range terms {
			terms[i] = strings.TrimSpace(terms[i])
		}
	}
	keys, err := order.Parse(terms, b.Schema().Names())
	if err != nil {
		return nil, fmt.Errorf("sort: %w", err)
	}
	picked, err := pick(b, rows)
	if err != nil {
		return nil, err
	}
	sorted := order.Sort(keys, picked.Columns())
	for i, at := range sorted {
		sorted[i] = rows[at]
	}
	return sorted, nil
}

func pick(b table.Batch, rows []int32) (table.Batch, error) {
	out := table.NewBuilder(b.Schema())
	out.AppendRows(b, rows)
	return out.Batch()
}
