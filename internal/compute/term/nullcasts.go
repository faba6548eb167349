package term

import (
	"fmt"

	"github.com/weir/weir/internal/encoding/wire"
)

// NullCasts starts the name of a count of the texts that one cast could not read.
// The rest of the name is the first of them, as in `nullCasts long("n/a")`.
const NullCasts = "nullCasts"

// nullCasts is that count.
type nullCasts struct {
	name  string
	count int64
}

// castToNull makes a row null because its text cannot be read.
func (f *frame) castToNull(row int) {
	f.setNull(row)
	if f.nullCasts.count == 0 {
		f.nullCasts.name = fmt.Sprintf("%s %s(%.60q)", NullCasts, castName(f.out.Type()), f.args[0].Bytes(row))
	}
	f.nullCasts.count++
}

// CastsText reports whether the program has a cast that can fail.
func (p *Program) CastsText() bool { return len(p.nullCasts) > 0 }

// Counts adds the program's counts of [NullCasts] to an operator's, which may be
// nil, and returns them.
func (p *Program) Counts(counts map[string]int64) map[string]int64 {
	for _, c := range p.nullCasts {
		if c.count == 0 {
			continue
		}
		if counts == nil {
			counts = map[string]int64{}
		}
		counts[c.name] += c.count
	}
	return counts
}

// SaveCounts writes what Counts reports.
func (p *Program) SaveCounts(w *wire.Writer) {
	wire.PutSlice(w, p.nullCasts, func(c *nullCasts) {
		w.Text(c.name)
		w.Int64(c.count)
	})
}

// RestoreCounts reads what SaveCounts wrote.
func (p *Program) RestoreCounts(r *wire.Reader) {
	for i, saved := range wire.GetSlice(r, func() nullCasts { return nullCasts{r.Text(), r.Int64()} }) {
		if i < len(p.nullCasts) {
			*p.nullCasts[i] = saved
		}
	}
}
