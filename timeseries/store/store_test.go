package store_test

import (
	"bytes"
	"context"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

const reading = "timestamp TIMESTAMP, source SYMBOL, temp DOUBLE"

func newStore(t testing.TB, config store.Config) *store.Store {
	t.Helper()
	if config.Fields == nil {
		config.Fields = table.MustSchema("temp DOUBLE")
	}
	s, err := store.New(config)
	require.NoError(t, err)
	return s
}

func subscribe(s *store.Store) *table.Table {
	changes := table.New(s.ChangeSchema())
	s.Subscribe(func(_ context.Context, b table.Batch) error { return changes.Append(b) })
	return changes
}

func rows(t testing.TB, columns, text string) table.Batch {
	t.Helper()
	return optest.Rows(t, table.MustSchema(columns), text)
}

func query(t testing.TB, s *store.Store, q store.Query) table.Batch {
	t.Helper()
	b, err := s.Query(q)
	require.NoError(t, err)
	return b
}

func concat(t testing.TB, rows table.Rows) table.Batch {
	t.Helper()
	b, err := table.Concat(rows)
	require.NoError(t, err)
	return b
}

func values(t testing.TB, rows table.Rows) [][]any { return optest.Values(concat(t, rows)) }

// series is n readings of one source, a second apart.
func series(t testing.TB, source string, from, n int, temp float64) table.Batch {
	times := make([]int64, n)
	for i := range times {
		times[i] = int64(from+i) * int64(time.Second)
	}
	b, err := table.NewBatch(table.MustSchema(reading),
		column.Timestamps(times), column.Symbols(slices.Repeat([]string{source}, n)), column.Doubles(slices.Repeat([]float64{temp}, n)))
	require.NoError(t, err)
	return b
}

func TestAddingAKeyAgainOverwritesTheWholeEntry(t *testing.T) {
	s := newStore(t, store.Config{})
	changes := subscribe(s)
	require.NoError(t, s.AppendEntry(t.Context(), store.Entry{
		Timestamp: time.Unix(1, 0), Source: "a", SourceType: "probe", Location: &store.Location{Latitude: 1, Longitude: 2, Elevation: 3},
		Tags: []string{"z", "b", "z"}, Values: []any{20},
	}))
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "1 a 21 \n 1 - 5")))
	optest.Equal(t, `
		timestamp sourceType latitude longitude elevation tags      temp status
		1         probe      1        2         3         ["b","z"] 20   NEW
		1         -          -        -         -         []        21   UPDATE
		1         -          -        -         -         []        5    NEW`, concat(t, changes))
	sources, err := table.Values[*string](s, "source")
	require.NoError(t, err)
	require.Equal(t, []*string{new(""), new("a")}, sources)
}

func TestEntriesWithoutATimestampDoNotOverwriteEachOther(t *testing.T) {
	s := newStore(t, store.Config{Now: func() time.Time { return time.Unix(9, 0) }})
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "- a 1 \n 5 a 2 \n - a 3")))
	require.NoError(t, s.Append(t.Context(), rows(t, "source SYMBOL, temp LONG", "a 4")))
	optest.Equal(t, "timestamp temp \n 5 2 \n 9 1 \n 9.000000001 3 \n 9.000000002 4", concat(t, s))
}

func TestViews(t *testing.T) {
	s := newStore(t, store.Config{})
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "1 a 21")))
	builtIn := []string{"timestamp", "source", "sourceType", "latitude", "longitude", "elevation", "tags"}
	require.Equal(t, builtIn, query(t, s, store.Query{View: store.ViewBuiltIn}).Schema().Names())
	require.Equal(t, append(builtIn, "temp"), query(t, s, store.Query{View: store.ViewAll}).Schema().Names())
	require.Equal(t, [][]any{{21.0}}, values(t, query(t, s, store.Query{View: store.ViewFields})))
}

func TestArrowInAndOut(t *testing.T) {
	s, other := newStore(t, store.Config{}), newStore(t, store.Config{})
	require.NoError(t, s.AppendArrow(t.Context(), rows(t, "temp DOUBLE, timestamp TIMESTAMP, source STRING, tags STRING, extra LONG", `21 1 a ["y","x"] 7`).Arrow()))
	require.NoError(t, other.AppendArrow(t.Context(), query(t, s, store.Query{}).Arrow()))
	optest.Equal(t, "timestamp source tags temp \n"+`1 a ["x","y"] 21`, concat(t, other))
}

func TestOneStoreCanFollowAnother(t *testing.T) {
	s, follower := newStore(t, store.Config{}), newStore(t, store.Config{})
	s.Subscribe(follower.Append)
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "1 a 1 \n 2 a 2 \n 1 a 3")))
	_, err := s.Delete(t.Context(), query(t, s, store.Query{NewestFirst: true, Limit: 1}))
	require.NoError(t, err)
	optest.Equal(t, "timestamp temp \n 1 3", concat(t, follower))
}

func TestABadWriteChangesNothing(t *testing.T) {
	s := newStore(t, store.Config{})
	ctx := t.Context()
	require.NoError(t, s.Append(ctx, rows(t, reading, "1 a 21")))
	changes := subscribe(s)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, deleteErr := s.Delete(ctx, rows(t, reading, "1 a 0 \n - a 0"))
	missing := s.Update(ctx, rows(t, reading, "1 a 0 \n 1 b 0"))
	require.ErrorIs(t, missing, store.ErrNotFound)
	for want, err := range map[string]error{
		`row 1, source "b" at 1970-01-01T00:00:01Z`: missing,
		`row 1 has no timestamp`:                    deleteErr,
		`no column "temp" (did you mean "tmp"?)`:    s.Append(ctx, rows(t, "source SYMBOL, tmp DOUBLE", "a 1")),
		`no column "tmp" (did you mean "temp"?)`:    s.Update(ctx, rows(t, "timestamp TIMESTAMP, source SYMBOL, tmp DOUBLE", "1 a 1")),
		`no column "source"`:                        s.Update(ctx, rows(t, "timestamp TIMESTAMP, temp DOUBLE", "1 1")),
		`"temp" is DOUBLE, but got STRING`:          s.Append(ctx, rows(t, "temp STRING", "warm")),
		`row 1: "hot" is not a JSON array`:          s.Append(ctx, rows(t, "temp DOUBLE, tags STRING", "1 [] \n 2 hot")),
		`has 2 values, but the store has 1 fields`:  s.AppendEntry(ctx, store.Entry{Values: []any{1, 2}}),
		`outside the range of a TIMESTAMP`:          s.AppendEntry(ctx, store.Entry{Timestamp: time.Unix(1<<40, 0), Values: []any{1}}),
		`its row key is [source]`:                   s.Append(ctx, optest.Rows(t, optest.Revised(t, reading+", op SYMBOL", "source"), "1 a 0 NEW")),
		`unknown status "GONE"`:                     s.Append(ctx, optest.Rows(t, optest.Revised(t, reading+", op SYMBOL", "source", "timestamp"), "1 a 0 GONE")),
		`no schema`:                                 s.Append(ctx, table.Batch{}),
		`record is nil`:                             s.AppendArrow(ctx, nil),
		`context canceled`:                          s.Append(cancelled, rows(t, reading, "1 a 0")),
	} {
		require.ErrorContains(t, err, want)
	}
	optest.Equal(t, "timestamp source temp \n 1 a 21", concat(t, s))
	require.Zero(t, changes.Len())
}

func TestBadSettingsAndQueries(t *testing.T) {
	for want, config := range map[string]store.Config{
		"TimeBucket is -1s":            {TimeBucket: -time.Second},
		"SourceBuckets is -1":          {SourceBuckets: -1},
		`"source" is a built-in`:       {Fields: table.MustSchema("source STRING")},
		"name another in StatusColumn": {Fields: table.MustSchema("status STRING")},
		"has a status column":          {Fields: optest.Revised(t, "op SYMBOL")},
	} {
		_, err := store.New(config)
		require.ErrorContains(t, err, want)
	}
	require.Equal(t, "op", newStore(t, store.Config{Fields: table.MustSchema("status STRING"), StatusColumn: "op"}).ChangeSchema().Revision().StatusColumn)

	bare, err := store.New(store.Config{})
	require.NoError(t, err)
	for want, q := range map[string]store.Query{
		"the store has none": {View: store.ViewFields},
		`the view is "data"`: {View: "data"},
		"the limit is -1":    {Limit: -1},
		"before it starts":   {From: time.Unix(2, 0), To: time.Unix(1, 0)},
	} {
		_, err := bare.Query(q)
		require.ErrorContains(t, err, want)
	}
}

func TestTimesAtAndBeyondTheEndsOfTheRange(t *testing.T) {
	s := newStore(t, store.Config{})
	first, last := time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
	ancient, remote := first.AddDate(-100, 0, 0), last.AddDate(100, 0, 0)
	for _, at := range []time.Time{first, last} {
		require.NoError(t, s.AppendEntry(t.Context(), store.Entry{Timestamp: at, Values: []any{1}}))
	}
	for i, c := range []struct {
		from, to time.Time
		want     int
	}{{ancient, remote, 2}, {first, last, 1}, {ancient, first, 0}, {last, remote, 1}, {remote, time.Time{}, 0}, {time.Time{}, ancient, 0}} {
		require.Equal(t, c.want, query(t, s, store.Query{From: c.from, To: c.to}).Len(), i)
	}
	require.Equal(t, []int{0, 0, 1, 1}, []int{s.Purge(time.Time{}), s.Purge(first), s.Purge(last), s.Purge(remote)})
}

func TestEntriesSurviveTheClosingOfTheirSegment(t *testing.T) {
	s := newStore(t, store.Config{})
	for _, b := range []table.Batch{
		series(t, "b", 0, 4, 1), series(t, "a", 0, 4, 2), series(t, "b", 1, 2, 3), series(t, "c", 9, 70_000, 4), series(t, "a", 2, 1, 5),
	} {
		require.NoError(t, s.Append(t.Context(), b))
	}
	optest.Equal(t, "source temp \n a 2 \n b 1 \n a 2 \n b 3 \n a 5 \n b 3 \n a 2 \n b 1 \n c 4", query(t, s, store.Query{Limit: 9}))
	optest.Identical(t, series(t, "c", 9, 70_000, 4), must(table.NewBinder(table.MustSchema(reading)).Bind(query(t, s, store.Query{Source: "c"}))), "c")
	require.Equal(t, 70_008, concat(t, s).Len())
}

func must(b table.Batch, err error) table.Batch {
	check(err)
	return b
}

func TestOverwritingAndPurgingKeepMemoryFlat(t *testing.T) {
	s := newStore(t, store.Config{TimeBucket: time.Hour})
	heapAfter := func(from, to int) int64 {
		for i := from; i < to; i++ {
			require.NoError(t, s.Append(t.Context(), series(t, "moving", 1000*i, 1000, 1)))
			require.NoError(t, s.Append(t.Context(), series(t, "fixed", 1e9, 1000, 1)))
			s.Purge(time.Unix(int64(1000*i), 0))
		}
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	early := heapAfter(0, 10)
	require.Less(t, heapAfter(10, 110)-early, int64(2<<20))
	require.Equal(t, 2000, s.Len())
}

func TestReadersSeeWholeWrites(t *testing.T) {
	const n = 200
	s := newStore(t, store.Config{TimeBucket: time.Minute})
	var all sync.WaitGroup
	for writer := range 2 {
		all.Go(func() {
			for i := range 100 {
				b := series(t, "a", 0, n, float64(2*i+writer))
				assert.NoError(t, s.Append(t.Context(), b))
				if i%10 == 0 {
					_, err := s.Delete(t.Context(), b)
					assert.NoError(t, err)
				}
			}
		})
		all.Go(func() {
			for range 100 {
				b, err := s.Query(store.Query{Source: "a"})
				assert.NoError(t, err)
				if temps := b.Column("temp").Doubles(); b.Len() > 0 {
					assert.Equal(t, slices.Repeat(temps[:1], n), temps)
					assert.Equal(t, "a", b.Column("source").Text(n-1))
				}
				assert.NoError(t, s.Save(new(bytes.Buffer)))
			}
		})
	}
	all.Wait()
}

func TestAFailedLoadLeavesTheStoreAsItWas(t *testing.T) {
	path, s := filepath.Join(t.TempDir(), "readings.weir"), newStore(t, store.Config{})
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "1 a 21")))
	require.NoError(t, s.SaveFile(path))
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "2 b 22")))
	saved, err := os.ReadFile(path)
	require.NoError(t, err)

	require.ErrorContains(t, s.Load(bytes.NewReader(saved[:len(saved)-1])), "truncated")
	require.ErrorContains(t, newStore(t, store.Config{Fields: table.MustSchema("temp LONG")}).LoadFile(path), "temp DOUBLE), not (")
	require.Equal(t, 2, s.Len())
	require.NoError(t, s.LoadFile(path))
	optest.Equal(t, "timestamp source temp \n 1 a 21", concat(t, s))
}

func TestOpensVersion1(t *testing.T) {
	s := newStore(t, store.Config{})
	require.NoError(t, s.LoadFile("testdata/v1.weir"))
	optest.Equal(t, `
		timestamp source sourceType latitude tags    temp
		1         a      probe      1.5      ["hot"] 21
		2         b      -          -        []      -`, concat(t, s))
}
