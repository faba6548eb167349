package store

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// The built-in columns.
const (
	timestampAt = iota
	sourceAt
	sourceTypeAt
	latitudeAt
	longitudeAt
	elevationAt
	tagsAt
	builtIns
)

const builtInColumns = "timestamp TIMESTAMP, source SYMBOL, sourceType SYMBOL, latitude DOUBLE, longitude DOUBLE, elevation DOUBLE, tags STRING"

func keyColumns() []string { return []string{"timestamp", "source"} }

// Config describes a store. The zero value is one with only the built-in columns.
type Config struct {
	// Fields are the user's columns.
	Fields *table.Schema
	// TimeBucket is the span of time that a bucket covers. The default is 24 hours.
	TimeBucket time.Duration
	// SourceBuckets is how many buckets the sources of each span are spread over.
	// The default is 1,000.
	SourceBuckets int
	// StatusColumn names the status column of the changes. The default is "status".
	StatusColumn string
	// Now gives the time for entries that have none. The default is [time.Now].
	Now func() time.Time
}

// Store holds entries in memory. It is safe for concurrent use. A write applies
// all of its rows or none, and a reader sees only whole writes.
type Store struct {
	schema  *table.Schema
	changes *table.Schema
	now     func() time.Time
	feed    feed

	mu sync.RWMutex
	contents
}

// contents is all that Load replaces.
type contents struct {
	layout  *layout
	periods []*period // oldest first
	entries int
	stamped int64 // the last timestamp that the store made up
}

// layout says which bucket an entry belongs in.
type layout struct {
	schema        *table.Schema
	timeBucket    int64
	sourceBuckets uint64
	seed          maphash.Seed
}

func (l *layout) periodOf(t int64) int64 {
	if t%l.timeBucket < 0 {
		return t/l.timeBucket - 1
	}
	return t / l.timeBucket
}

func (l *layout) bucketOf(source string) uint64 {
	return maphash.String(l.seed, source) % l.sourceBuckets
}

// New returns an empty store.
func New(config Config) (*Store, error) {
	if config.TimeBucket < 0 {
		return nil, fmt.Errorf("store: TimeBucket is %v, but must be positive", config.TimeBucket)
	}
	if config.SourceBuckets < 0 {
		return nil, fmt.Errorf("store: SourceBuckets is %d, but must be positive", config.SourceBuckets)
	}
	s := &Store{now: config.Now}
	if s.now == nil {
		s.now = time.Now
	}
	var err error
	if s.schema, s.changes, err = config.schemas(); err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	s.contents = contents{stamped: math.MinInt64, layout: &layout{
		schema: s.schema, seed: maphash.MakeSeed(),
		timeBucket: int64(cmp.Or(config.TimeBucket, 24*time.Hour)), sourceBuckets: uint64(cmp.Or(config.SourceBuckets, 1000)),
	}}
	return s, nil
}

func (c Config) schemas() (entries, changes *table.Schema, err error) {
	builtIn := table.MustSchema(builtInColumns)
	fields := builtIn.Fields()
	if c.Fields != nil {
		if c.Fields.StatusIndex() >= 0 {
			return nil, nil, errors.New("the schema in Fields has a status column, but the store makes its own")
		}
		for _, f := range c.Fields.Fields() {
			if builtIn.Index(f.Name) >= 0 {
				return nil, nil, fmt.Errorf("field %q is a built-in column: leave it out of Fields, or name it otherwise", f.Name)
			}
			fields = append(fields, f)
		}
	}
	if entries, err = table.NewSchema(fields...); err != nil {
		return nil, nil, err
	}
	status := cmp.Or(c.StatusColumn, "status")
	if entries.Index(status) >= 0 {
		return nil, nil, fmt.Errorf("there is a column %q already: name another in StatusColumn", status)
	}
	if changes, err = table.NewSchema(append(fields, table.Field{Name: status, Type: column.Symbol})...); err != nil {
		return nil, nil, err
	}
	changes, err = changes.WithRevision(table.Revision{StatusColumn: status, RowKey: keyColumns(), Time: "timestamp"})
	return entries, changes, err
}

// Schema returns the columns of an entry: the built-in ones, then the user's.
func (s *Store) Schema() *table.Schema { return s.schema }

// Len returns the number of entries.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries
}

// search returns the position of the period that holds t, or of the next one.
func (c *contents) search(t int64) (at int, found bool) {
	return slices.BinarySearchFunc(c.periods, c.layout.periodOf(t), func(p *period, number int64) int { return cmp.Compare(p.number, number) })
}

// find returns where an entry is stored; a nil period if it is not.
func (c *contents) find(t int64, source string) (*period, address) {
	if at, ok := c.search(t); ok {
		if row, ok := c.periods[at].find(t, source); ok {
			return c.periods[at], row
		}
	}
	return nil, address{}
}

// Purge removes every entry whose timestamp is before the given time, and
// returns how many there were. Buckets that lie wholly before it are dropped
// unread. The subscriber is sent nothing.
func (s *Store) Purge(before time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	had := s.entries
	last, some := lastBefore(before)
	if !some {
		return 0
	}
	at, straddles := s.search(last)
	for _, p := range s.periods[:at] {
		s.entries -= p.live
	}
	s.periods = slices.Delete(s.periods, 0, at)
	if straddles {
		s.entries -= s.periods[0].dropThrough(last)
		s.compact(s.periods[0])
	}
	return had - s.entries
}

// lastBefore returns the last timestamp before t, if there is one.
func lastBefore(t time.Time) (int64, bool) {
	nanos, err := column.Nanos(t)
	if err != nil {
		return math.MaxInt64, t.Unix() > 0
	}
	return nanos - 1, nanos > math.MinInt64
}

// compact makes a period that was written to fit for reading, or drops it if it is empty.
func (c *contents) compact(p *period) {
	p.dirty = false
	if p.live > 0 {
		p.compact()
		return
	}
	at, _ := slices.BinarySearchFunc(c.periods, p, func(a, b *period) int { return cmp.Compare(a.number, b.number) })
	c.periods = slices.Delete(c.periods, at, at+1)
}
