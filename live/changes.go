package live

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// keepAlive is the longest silence, which keeps proxies from closing the connection.
const keepAlive = 15 * time.Second

// eventStream sends one client an output's changes as server-sent events, at the client's own pace.
type eventStream struct {
	w     http.ResponseWriter
	tap   *tap
	where condition
	left  int   // the rows still to send, or noLimit
	next  int64 // the number of the next change

	lines, pending bytes.Buffer
}

func (h *Handler) serveChanges(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, "where", "limit", "after")
	if err != nil {
		return err
	}
	_, t, err := h.find(r)
	if err != nil {
		return err
	}
	s := &eventStream{w: w, tap: t, left: q.limit}
	if s.where, err = q.condition(t.stream.Schema()); err != nil {
		return err
	}
	end, stop := t.listen()
	defer stop()
	// A browser that reconnects repeats the URL, so its header comes first.
	if err := s.seek(cmp.Or(r.Header.Get("Last-Event-ID"), q.Get("after")), end); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	if r.Method != http.MethodHead {
		_ = s.run(r.Context()) // the client has gone, or the tap is closed
	}
	return nil
}

// seek starts after the event of that id, or at the end if there is none.
func (s *eventStream) seek(id string, end int64) error {
	epoch, number, _ := strings.Cut(id, "-")
	next, err := strconv.ParseInt(number, 10, 64)
	switch {
	case id == "":
		s.next = end
	case err != nil || next < 0 || epoch == s.tap.epoch && next > end:
		return fmt.Errorf("%q is not the id of an event", id)
	case epoch == s.tap.epoch:
		s.next = next
	default:
		s.gap(`{"restarted":true}`)
		return nil
	}
	s.mark()
	return nil
}

// mark tells the client its place, without an event.
func (s *eventStream) mark() { fmt.Fprintf(&s.pending, "id: %s\n\n", s.tap.eventID(s.next)) }

func (s *eventStream) gap(data string) {
	fmt.Fprintf(&s.pending, "event: gap\nid: %s\ndata: %s\n\n", s.tap.eventID(s.next), data)
}

func (s *eventStream) run(ctx context.Context) error {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		if err := s.flush(); err != nil || s.left == 0 {
			return err
		}
		changes, first, wait, err := s.tap.after(s.next)
		if err != nil {
			return err
		}
		if wait == nil {
			if err := s.add(ctx, changes, first); err != nil {
				return err
			}
			continue
		}
		select {
		case <-wait:
		case <-ticker.C:
			s.mark()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// add writes an event for each of the changes that passes, the first of which has the given number.
func (s *eventStream) add(ctx context.Context, changes table.Batch, first int64) error {
	if missed := first - s.next; missed > 0 {
		s.next = first
		s.gap(fmt.Sprintf(`{"missed":%d}`, missed))
	}
	s.next += int64(changes.Len())
	rows, err := s.where.matches(ctx, changes)
	if err != nil || len(rows) == 0 {
		return err
	}
	if s.left != noLimit {
		rows = rows[:min(len(rows), s.left)]
		s.left -= len(rows)
	}
	if changes, err = pick(changes, rows); err != nil {
		return err
	}
	s.lines.Reset()
	if err := write(&s.lines, changes, tableio.JSONLines); err != nil {
		return err
	}
	for line := range bytes.Lines(s.lines.Bytes()) {
		fmt.Fprintf(&s.pending, "id: %s\ndata: %s\n", s.tap.eventID(first+int64(rows[0])+1), line)
		rows = rows[1:]
	}
	return nil
}

func (s *eventStream) flush() error {
	if s.pending.Len() == 0 {
		return nil
	}
	extendDeadline(s.w)
	if _, err := s.pending.WriteTo(s.w); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}
