package merge

import (
	"fmt"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// refusal is a left row that has no result.
type refusal struct {
	row    int
	reason string
}

func (j *timeJoin) refuseNull(row int) {
	j.refused = append(j.refused, refusal{row, j.time + " is null"})
}

func (j *timeJoin) refuseLate(row int) {
	reason := fmt.Sprintf("its match is no longer known: it is more than retain (%v) behind the newest left time", j.retain)
	j.refused = append(j.refused, refusal{row, reason})
}

// send sends the left rows [from, to) of b up to the first that must wait, and returns that one.
func (j *timeJoin) send(b table.Batch, tags *rowstate.Tags, from, to int, out operator.Output) (int, error) {
	for from < to {
		j.refused, j.own = j.refused[:0], j.own[:0]
		n := j.right.admit(b, from, min(to, from+chunkRows))
		if n == 0 {
			break
		}
		admitted := j.slicer.slice(b, from, from+n)
		if err := j.sendAdmitted(admitted, j.tagsOf(admitted, tags, from), out); err != nil {
			return 0, err
		}
		j.relay.sent()
		from, j.joined = from+n, j.joined+int64(n)
	}
	return from, nil
}

// tagsOf returns the tags for rows whose own start at a position in tags.
func (j *timeJoin) tagsOf(rows table.Batch, tags *rowstate.Tags, from int) *rowstate.Tags {
	if tags == nil || !j.TagsWanted {
		return nil
	}
	var own rowstate.Tags
	if tags.Handles != nil && !j.relay.off {
		own.Handles = tags.Handles[from:][:rows.Len()]
	}
	if tags.Places != nil && !j.dropsPlaces {
		own.Places = tags.Places[from:][:rows.Len()]
	}
	return j.relay.forRows(rows, own.Handles, own.Places)
}

// noteCause says that the next row or signal to be sent goes with one of the admitted rows.
func (j *timeJoin) noteCause(phase step.Cause, row int) {
	if j.Owned != nil {
		j.Order.Causes = append(j.Order.Causes, phase.At(int(j.joined-j.joinedBefore)+row))
	}
}

func (j *timeJoin) sendAdmitted(b table.Batch, tags *rowstate.Tags, out operator.Output) (err error) {
	own := b
	if j.Owned != nil {
		j.ownRows.Rows = append(j.ownRows.Rows, j.own...)
		if own, tags, err = j.ownRows.Take(b, tags); err != nil {
			return err
		}
	}
	j.columns = append(j.columns[:0], own.Columns()...)
	if own.Len() == 0 {
		j.review(b, out)
		return nil
	}
	if j.columns, err = j.right.match(own, j.columns); err != nil {
		return err
	}
	if len(j.refused) == 0 && j.unsent.idle() {
		for _, row := range j.own {
			j.noteCause(step.ByRow, int(row))
		}
		return j.SendColumns(out, j.schema, j.columns, tags)
	}
	j.review(b, out)
	joined, err := table.NewBatch(j.schema, j.columns...)
	if err == nil {
		joined, tags, err = j.accepted.Take(joined, tags)
	}
	if err != nil {
		return err
	}
	return j.Send(out, joined, tags)
}

// review rejects the rows that cannot go out, and lists in j.accepted the others among its own.
func (j *timeJoin) review(b table.Batch, out operator.Output) {
	refused, u, own := j.refused, j.unsent, 0
	u.begin(b, refused)
	for row := range b.Len() {
		var reason string
		if len(refused) > 0 && refused[0].row == row {
			reason, refused = refused[0].reason, refused[1:]
		}
		if u != nil {
			reason = u.apply(row, reason)
		}
		if reason != "" {
			out.Reject(left, b, row, reason)
		}
		if j.Owned != nil && (own == len(j.own) || int(j.own[own]) != row) {
			continue
		}
		if reason == "" {
			j.accepted.Rows = append(j.accepted.Rows, int32(own))
			j.noteCause(step.ByRow, row)
		}
		if u != nil {
			u.flags[own] = u.flags[row]
		}
		own++
	}
	if u != nil {
		u.End()
		rowstate.FillStatus(u.status, u.flags[:own])
		j.columns[u.stream.Status] = u.status.Vector()
	}
}
