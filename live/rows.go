package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func (h *Handler) serveRows(w http.ResponseWriter, r *http.Request) error {
	return h.serveTable(w, r, func(_ *node, t *tap) (snapshot, error) { return t.newest("", false) })
}

func (h *Handler) serveState(w http.ResponseWriter, r *http.Request) error {
	return h.serveTable(w, r, func(n *node, t *tap) (snapshot, error) { return h.states.read(r.Context(), n, t) })
}

func (h *Handler) serveTable(w http.ResponseWriter, r *http.Request, read func(*node, *tap) (snapshot, error)) error {
	q, err := parseQuery(r, "where", "sort", "limit", "format")
	if err != nil {
		return err
	}
	format := cmp.Or(tableio.Format(q.Get("format")), tableio.JSONLines)
	mediaType, known := mediaTypeOf(format)
	if !known {
		return fmt.Errorf("format is %q, but must be jsonl, csv or arrows", format)
	}
	n, t, err := h.find(r)
	if err != nil {
		return err
	}
	s, err := read(n, t)
	if err != nil {
		return err
	}
	rows, err := q.filter(r.Context(), s.rows)
	if err != nil {
		return err
	}
	if rows, err = q.sort(s.rows, rows); err != nil {
		return err
	}
	switch {
	case q.limit == noLimit || q.limit >= len(rows):
	case s.version != "" && q.Get("sort") == "": // the newest, as tail gives them
		rows = rows[len(rows)-q.limit:]
	default:
		rows = rows[:q.limit]
	}
	result, err := pick(s.rows, rows)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	if s.version != "" {
		w.Header().Set("Last-Event-ID", s.version)
	}
	extendDeadline(w)
	_ = write(w, result, format) // the client has gone
	return nil
}

func mediaTypeOf(format tableio.Format) (mediaType string, known bool) {
	switch format {
	case tableio.JSONLines:
		return "application/x-ndjson", true
	case tableio.CSV:
		return "text/csv; charset=utf-8", true
	case tableio.ArrowStream:
		return "application/vnd.apache.arrow.stream", true
	}
	return "", false
}

func write(to io.Writer, b table.Batch, format tableio.Format) error {
	w, err := tableio.NewWriter(to, b.Schema(), tableio.WriteOptions{Format: format})
	if err != nil {
		return err
	}
	return errors.Join(w.Append(b), w.Finish())
}

// A stateReader copies nodes' states, for which the graph stands still. After each copy it
// pauses nine times as long, so that clients together take at most a tenth of the graph's time.
type stateReader struct {
	turn chan struct{} // holds a token during a copy and its pause
}

func (s stateReader) read(ctx context.Context, n *node, t *tap) (snapshot, error) {
	if !n.stateful || t != n.taps[0] {
		return snapshot{}, refusal{http.StatusNotFound, fmt.Errorf("%s has no state to read; ask for its rows", t.stream.Name())}
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return snapshot{}, ctx.Err()
	}
	// The time also counts the wait for an append that was under way, so the pause has a limit.
	const longestPause = 10 * time.Second
	start := time.Now()
	state, err := n.State(ctx)
	time.AfterFunc(min(9*time.Since(start), longestPause), func() { <-s.turn })
	if err != nil {
		return snapshot{}, refusal{http.StatusServiceUnavailable, err}
	}
	return snapshot{rows: state}, nil
}
