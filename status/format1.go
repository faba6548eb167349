package status

import (
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/rowstate"
)

// This file reads checkpoint format 1: the keys, their times under a ttl, their rows,
// and then whatever else the operator has.

func (l *latest) readFormat1(r *wire.Reader) { l.rows.Load(r, l.keys.ReadFormat1(r)) }

func (d *dedup) readFormat1(r *wire.Reader) {
	d.latest.readFormat1(r)
	d.duplicates = r.Int64()
}

func (k *keyChange) readFormat1(r *wire.Reader) {
	k.latest.readFormat1(r)
	for c, v := range r.Vectors(k.schema.Types()) {
		k.held.Columns()[c].AppendRange(v, 0, v.Len())
	}
}

func (c *changelog) readFormat1(r *wire.Reader) {
	n, columns := c.live.ReadFormat1(r), r.Vectors(c.input.Types())
	if columns[0].Len() != n {
		r.Failf("saved state has %d rows, not %d", columns[0].Len(), n)
	}
	c.live.FillFormat1(rowstate.Pick(columns, c.live.DataAt))
}
