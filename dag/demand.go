package dag

import (
	"context"
	"errors"
	"slices"
)

// playOnDemand gives turns to the feeds that the merges and joins are waiting for.
//
// That needs no common time column, and holds about a turn's rows of each input
// even if a filter thins one out or its rows start a year after the others'. When
// no feed is waited for, as after one that is kept open has run dry, they go round.
func playOnDemand(ctx context.Context, cursors []*cursor) error {
	for refused := 0; len(cursors) > 0; {
		next := 0
		if len(cursors) > 1 && refused == 0 {
			next = max(firstAwaited(cursors), 0)
		}
		c := cursors[next]
		cursors = slices.Delete(cursors, next, next+1)
		before := c.sent
		more, err := c.takeTurn(ctx)
		if !errors.Is(err, ErrFull) || c.sent > before {
			refused = 0
		} else {
			refused++
		}
		if err != nil && (!errors.Is(err, ErrFull) || refused > len(cursors)) {
			return err
		}
		if more {
			cursors = append(cursors, c)
		}
	}
	return nil
}

// firstAwaited returns the first cursor whose rows would not just be held, or -1.
func firstAwaited(cursors []*cursor) int {
	awaited := map[*Node]int{}
	return slices.IndexFunc(cursors, func(c *cursor) bool {
		ports := c.Source.source.buffers.all()
		return !slices.ContainsFunc(ports, func(p port) bool {
			input, known := awaited[p.node]
			if !known {
				// With nothing held, the first input leads: a join's right side is only kept.
				input = max(slices.Index(p.node.inputNames(), p.node.Stats().WaitingFor), 0)
				awaited[p.node] = input
			}
			return !slices.Contains(ports, port{p.node, input})
		})
	})
}

// takeTurn appends a turn's rows, and reports whether the feed may have more.
func (c *cursor) takeTurn(ctx context.Context) (more bool, err error) {
	for {
		if more, err := c.fill(ctx); !more {
			return false, err
		}
		end := c.batch.Len()
		if c.Turn != TurnBatch {
			end = c.row + min(end-c.row, c.Turn-c.sent%c.Turn)
		}
		if err := c.appendUpTo(ctx, end); err != nil || c.Turn == TurnBatch || c.sent%c.Turn == 0 {
			return true, err
		}
	}
}
