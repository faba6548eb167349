package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// A pace is how fast rows come in event time, with the settings that suit it.
type pace struct {
	perSecond float64
	windows   []time.Duration
	lag       time.Duration // more than 1,000 rows take
}

var (
	busy     = pace{10_000, []time.Duration{time.Second, 10 * time.Second, time.Minute}, time.Second}
	ordinary = pace{700, []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute}, 5 * time.Second}
	quiet    = pace{20, []time.Duration{time.Minute, 5 * time.Minute, time.Hour}, 2 * time.Minute}
	sparse   = pace{0.5, []time.Duration{time.Hour, 6 * time.Hour}, 2 * time.Hour}
)

// keyType is the type of a group key or of a row key.
type keyType string

const (
	noKey     keyType = ""
	symbol    keyType = "SYMBOL"
	text      keyType = "STRING"
	rising    keyType = "rising LONG"
	scattered keyType = "scattered LONG"
	tuple     keyType = "tuple" // as a group key, sym and a site; as a row key, the group key and its own count of rows
)

// A feed describes made-up trades or readings: sym, time, price, size and perhaps more.
type feed struct {
	seed uint64
	rows int
	pace pace

	keyType keyType
	keys    int
	skewed  bool // keys follow Zipf's law
	passing bool // keys come and go, and a tenth of them are in use at a time

	longSize bool    // size is a LONG, not a DOUBLE
	nulls    float64 // the share of prices that are null
	width    int     // how many more columns there are

	rowKey keyType // of the column id, if there is one
	// The shares of rows that come late, repeat an earlier row, correct one, and cancel one
	// by the column bust. Each reaches so many rows back at most.
	late, resent, corrected, deleted float64
	reach                            int
}

func drawFeed(r *rand.Rand) feed {
	f := feed{
		pace:     pick(r, odds[pace]{{55, ordinary}, {15, busy}, {15, quiet}, {15, sparse}}),
		keys:     pick(r, odds[int]{{5, 1}, {10, 10}, {15, 100}, {30, 3000}, {15, 20_000}, {15, 200_000}, {10, 1_000_000}}),
		keyType:  pick(r, odds[keyType]{{50, symbol}, {15, text}, {10, rising}, {10, scattered}, {15, tuple}}),
		skewed:   chance(r, 50),
		longSize: chance(r, 50),
		nulls:    pick(r, odds[float64]{{70, 0}, {20, 0.01}, {10, 0.1}}),
		width:    pick(r, odds[int]{{55, 0}, {35, 3}, {10, 10}}),
		reach:    oneOf(r, 100, 1000),
	}
	f.passing = f.keys >= 20_000 && (f.keyType == rising || chance(r, 25))
	if f.keys == 1 {
		f.keyType, f.skewed = noKey, false
	}
	switch n := r.IntN(100); {
	case n < 25:
		f.corrected = oneOf(r, 0.001, 0.01, 0.1)
		f.deleted = f.corrected * oneOf(r, 0, 0.2)
		f.rowKey = drawRowKey(r, f)
	case n < 40:
		f.late = oneOf(r, 0.01, 0.2)
	}
	return f
}

func drawRowKey(r *rand.Rand, f feed) keyType {
	if f.keyType != noKey && chance(r, 25) {
		return tuple
	}
	return oneOf(r, rising, rising, text)
}

func (f feed) String() string {
	s := fmt.Sprintf("%g rows/s", f.pace.perSecond)
	for _, part := range []struct {
		there bool
		text  string
	}{
		{f.keyType != noKey, fmt.Sprint(f.keys, " ", f.keyType, " keys")}, {f.skewed, "skewed"}, {f.passing, "passing"},
		{f.nulls > 0, fmt.Sprint(100*f.nulls, "% null")}, {f.width > 0, fmt.Sprint(f.width, " more columns")},
		{f.late > 0, fmt.Sprint(100*f.late, "% late")}, {f.resent > 0, fmt.Sprint(100*f.resent, "% re-sent")},
		{f.corrected > 0, fmt.Sprint(100*f.corrected, "% corrected")}, {f.deleted > 0, "deletes"},
		{f.rowKey != noKey, fmt.Sprint(f.rowKey, " ids")},
	} {
		if part.there {
			s += ", " + part.text
		}
	}
	return s
}

// sorted reports whether every row's time is after that of the row before.
func (f feed) sorted() bool { return f.late+f.resent+f.corrected == 0 }

func (f feed) keyNames() []string {
	switch f.keyType {
	case noKey:
		return nil
	case tuple:
		return []string{"site", "sym"}
	}
	return []string{"sym"}
}

func (f feed) rowKeyNames() []string {
	if f.rowKey == tuple {
		return append(f.keyNames(), "id")
	}
	return []string{"id"}
}

// ttl is for how long a step should remember a row key.
func (f feed) ttl() time.Duration { return 60 * f.pace.lag }
