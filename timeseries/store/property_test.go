package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

// history makes random entries around the epoch, from few enough keys to collide.
type history struct {
	*rand.Rand
	seconds int64
}

func (h history) time() time.Time { return time.Unix(h.Int64N(h.seconds)-h.seconds/2, 0).UTC() }
func (h history) source() string  { return []string{"", "a", "b", "c", "dd"}[h.IntN(5)] }

func (h history) tags() (tags []string) {
	for range h.IntN(3) {
		tags = append(tags, []string{"hot", ",", "]", "a,", `"`, `\`, "é<"}[h.IntN(7)])
	}
	return tags
}

func (h history) orNull(value any) any {
	if h.IntN(5) == 0 {
		return nil
	}
	return value
}

func (h history) rows(most int) (rows []model.Row) {
	for range 1 + h.IntN(most) {
		rows = append(rows, model.Row{
			h.time(), h.source(), h.orNull(fmt.Sprint("type", h.IntN(3))), h.orNull(h.Float64()), h.Float64(), nil, store.Tags(h.tags()...),
			h.orNull(h.Int64()), h.orNull(fmt.Sprint("note", h.Int())), h.orNull(h.IntN(2) == 0),
		})
	}
	return rows
}

func (h history) query() store.Query {
	q := store.Query{Source: h.source(), NewestFirst: h.IntN(2) == 0, Limit: h.IntN(2) * h.IntN(30)}
	if h.IntN(3) > 0 {
		q.From = h.time()
	}
	if to := h.time(); h.IntN(3) > 0 && !to.Before(q.From) {
		q.To = to
	}
	if h.IntN(2) == 0 {
		q.Tags = h.tags()
	}
	return q
}

func TestStoreEqualsModel(t *testing.T) {
	fields := table.MustSchema("n LONG, note STRING, ok BOOL")
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h, most := history{rand.New(rand.NewPCG(seed, 9)), 60}, 30
			if seed%8 == 0 {
				h.seconds, most = 600, 500 // enough to split leaves
			}
			open := func() (*store.Store, *table.Table) {
				buckets := []time.Duration{time.Nanosecond, 7 * time.Second, 0, 0}
				s := newStore(t, store.Config{Fields: fields, TimeBucket: buckets[h.IntN(4)], SourceBuckets: h.IntN(3)})
				return s, subscribe(s)
			}
			s, changes := open()
			want := model.Store{}
			var wantChanges []model.Row
			for range 60 {
				rows := h.rows(most)
				switch dice := h.IntN(20); {
				case dice < 10:
					require.NoError(t, s.Append(t.Context(), optest.Batch(t, s.Schema(), rows)))
					for _, row := range rows {
						wantChanges = append(wantChanges, want.Put(row))
					}
				case dice < 13:
					var updates []model.Row
					for _, row := range rows {
						if old := slices.Clone(want.Get(row)); old != nil {
							old[6], old[8] = row[6], row[8]
							updates, wantChanges = append(updates, model.Row{row[8], row[1], row[0], row[6]}), append(wantChanges, want.Put(old))
						}
					}
					require.NoError(t, s.Update(t.Context(), optest.Batch(t, table.MustSchema("note STRING, source STRING, timestamp TIMESTAMP, tags STRING"), updates)))
				case dice < 18:
					had := len(want)
					for _, row := range rows {
						if change := want.Delete(row); change != nil {
							wantChanges = append(wantChanges, change)
						}
					}
					n, err := s.Delete(t.Context(), optest.Batch(t, s.Schema(), rows))
					require.NoError(t, err)
					require.Equal(t, had-len(want), n)
				case dice < 19:
					had, before := len(want), h.time()
					want.Purge(before)
					require.Equal(t, had-len(want), s.Purge(before))
				default:
					require.Equal(t, wantChanges, values(t, changes))
					var saved bytes.Buffer
					require.NoError(t, s.Save(&saved))
					s, changes = open()
					wantChanges = nil
					require.NoError(t, s.Load(&saved))
				}
				require.Equal(t, len(want), s.Len())
				q := h.query()
				found := want.Query(q.From, q.To, q.Source, q.Tags)
				if q.NewestFirst {
					slices.Reverse(found)
				}
				if q.Limit > 0 {
					found = found[:min(q.Limit, len(found))]
				}
				require.Equal(t, found, values(t, query(t, s, q)), "%+v", q)
			}
			require.Equal(t, want.Query(time.Time{}, time.Time{}, "", nil), values(t, s))
			require.Equal(t, wantChanges, values(t, changes))
		})
	}
}
