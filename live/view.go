package live

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

const (
	viewRows  = 100
	cellBytes = 500
)

// view is what the page shows of one output or state. Only the page reads it, so it may change.
// Cells are text, since a script's numbers cannot hold every LONG.
type view struct {
	Version string         `json:"version"`
	Columns []columnReport `json:"columns"`
	Kept    int            `json:"kept"`
	Matched int            `json:"matched"`
	Rows    []viewRow      `json:"rows"`
	Chart   *chart         `json:"chart,omitempty"`
}

type viewRow struct {
	Cells   []*string       `json:"cells"`
	Revised bool            `json:"revised,omitempty"`
	Was     map[int]*string `json:"was,omitempty"` // by column, where the last update changed it
}

func (h *Handler) serveView(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, "state", "known", "where", "sort", "series", "metric")
	if err != nil {
		return err
	}
	n, t, err := h.find(r)
	if err != nil {
		return err
	}
	var s snapshot
	if q.Has("state") {
		s, err = h.states.read(r.Context(), n, t)
	} else {
		s, err = t.newest(q.Get("known"), true)
	}
	if err != nil {
		return err
	}
	if s.rows.Schema() == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	rows, err := q.filter(r.Context(), s.rows)
	if err != nil {
		return err
	}
	v := view{Version: s.version, Columns: reportColumns(s.rows.Schema()), Kept: s.rows.Len(), Matched: len(rows), Rows: []viewRow{}}
	if t != n.taps[1] {
		v.Chart = newChart(s, rows, t.stream.Schema().Revision(), q.Get("series"), cmp.Or(q.Get("metric"), n.addedMetric()))
	}
	if s.version != "" {
		slices.Reverse(rows)
	}
	if rows, err = q.sort(s.rows, rows); err != nil {
		return err
	}
	for _, row := range rows[:min(len(rows), viewRows)] {
		v.Rows = append(v.Rows, s.viewRow(int(row)))
	}
	answer(w, http.StatusOK, v)
	return nil
}

func (s snapshot) viewRow(row int) viewRow {
	v := viewRow{Revised: s.isRevised(row), Was: map[int]*string{}}
	for c, values := range s.rows.Columns() {
		v.Cells = append(v.Cells, cell(values, row))
		if v.Revised && !values.Same(row, s.earlier.Columns()[c], row) {
			v.Was[c] = cell(s.earlier.Columns()[c], row)
		}
	}
	return v
}

func (s snapshot) isRevised(row int) bool { return s.revised != nil && s.revised[row] }

func cell(v *column.Vector, row int) *string {
	if v.IsNull(row) {
		return nil
	}
	text := v.Text(row)
	if len(text) > cellBytes {
		text = text[:cellBytes] + "…"
	}
	return new(strings.ToValidUTF8(text, "\uFFFD"))
}

// label joins some cells of a row.
func label(b table.Batch, at []int, row int) string {
	parts := make([]string, len(at))
	for i, c := range at {
		parts[i] = "null"
		if text := cell(b.Columns()[c], row); text != nil {
			parts[i] = *text
		}
	}
	return strings.Join(parts, ", ")
}
