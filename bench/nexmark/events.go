package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// The proportions are the defaults of the suite at github.com/nexmark/nexmark.
const (
	eventsPerSecond = 10_000
	// Of each 50 events, the first is a person, the next three are auctions, and the rest are bids.
	roundEvents, roundAuctions = 50, 3
	// An event refers to one of the newest so many, or to one of the next ten, or to a hot one.
	activePeople, openAuctions, lookAhead = 1000, 100, 10
	// Every hundredth person and auction is hot until the next.
	hotEvery = 100
	firstID  = 1000
	channels = 10_000
	sideRows = 10_000

	// turnEvents come as one batch for each source. Its time divides that of the windows.
	turnEvents = 5000
)

// start is shortly before midnight, so that the reports by day have two.
var start = time.Date(2026, 1, 5, 23, 59, 50, 0, time.UTC)

// events has each source's batches, one for each turn. The side input has only one.
type events map[string][]table.Batch

type generator struct {
	*rand.Rand
	urls []string // by channel

	people, auctions int // so far
	now              time.Time
}

// generate makes up so many turns of events.
func generate(turns int) (events, error) {
	sources, err := pipeline.Parse([]byte(sourcesText))
	if err != nil {
		return nil, err
	}
	rows, all := map[string]*table.Builder{}, events{}
	for _, s := range sources.Sources {
		rows[s.Name] = table.NewBuilder(s.Options.Schema)
	}
	for slot := range sideRows {
		err = errors.Join(err, rows["side"].AppendRow(slot, fmt.Sprint(slot)))
	}
	g := newGenerator()
	for n := 0; n < turns*turnEvents && err == nil; n++ {
		g.now = start.Add(time.Duration(n*1000/eventsPerSecond) * time.Millisecond)
		switch place := n % roundEvents; {
		case place == 0:
			err = rows["person"].AppendRow(g.person()...)
		case place <= roundAuctions:
			err = rows["auction"].AppendRow(g.auction()...)
		default:
			err = rows["bid"].AppendRow(g.bid()...)
		}
		if (n+1)%turnEvents == 0 {
			err = errors.Join(err, all.take(rows))
		}
	}
	return all, err
}

// take moves the rows of a turn out of their builders.
func (e events) take(rows map[string]*table.Builder) error {
	for name, builder := range rows {
		b, err := builder.Batch()
		if err != nil {
			return err
		}
		if b.Len() > 0 {
			e[name] = append(e[name], b.Clone())
		}
		builder.Reset()
	}
	return nil
}

// table returns all of a source's rows.
func (e events) table(name string) (*table.Table, error) {
	all := table.New(e[name][0].Schema())
	for _, b := range e[name] {
		if err := all.Append(b); err != nil {
			return nil, err
		}
	}
	return all, nil
}

var hotChannels = []string{"Apple", "Google", "Facebook", "Baidu"}

func newGenerator() *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for channel := range len(hotChannels) + channels {
		url := fmt.Sprintf("https://www.example.com/%s/%s/%s/item.htm?query=1", g.word(5), g.word(5), g.word(5))
		if channel >= len(hotChannels) && g.IntN(10) > 0 {
			url += fmt.Sprint("&channel_id=", g.Int32())
		}
		g.urls = append(g.urls, url)
	}
	return g
}

func (g *generator) letters(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = 'a' + byte(g.IntN(26))
	}
	return string(text)
}

func (g *generator) word(longest int) string { return g.letters(3 + g.IntN(longest-2)) }

// padding has about the given length. It brings a person to 200 bytes, an auction to 500 and a bid to 100.
func (g *generator) padding(n int) string { return g.letters(n - n/5 + g.IntN(2*n/5+1)) }

func (g *generator) oneOf(texts ...string) string { return texts[g.IntN(len(texts))] }

// price is spread evenly over six powers of ten.
func (g *generator) price() int64 { return int64(math.Round(100 * math.Pow(10, 6*g.Float64()))) }

// refer picks one of count people or auctions. It is the hot one but for one time in odds.
func (g *generator) refer(count, newest, odds, hotOffset int) int {
	if g.IntN(odds) > 0 {
		return firstID + (count-1)/hotEvery*hotEvery + hotOffset
	}
	newest = min(newest, count)
	return firstID + count - newest + g.IntN(newest+lookAhead)
}

func (g *generator) person() []any {
	g.people++
	return []any{
		firstID + g.people - 1, g.word(6) + " " + g.word(8), g.word(7) + "@" + g.word(5) + ".example", fmt.Sprintf("%019d", g.Int64()),
		g.oneOf("Tucson", "Fresno", "Oakland", "Nampa", "Salem", "Eugene", "Tacoma", "Spokane", "Casper", "Laramie"),
		g.oneOf("AZ", "CA", "ID", "OR", "WA", "WY"), g.now, g.padding(135),
	}
}

func (g *generator) auction() []any {
	// On average an auction lasts for as long as it takes to open so many more.
	const meanMillis = openAuctions * roundEvents / roundAuctions * 1000 / eventsPerSecond
	g.auctions++
	opening, expires := g.price(), g.now.Add(time.Duration(1+g.IntN(2*meanMillis))*time.Millisecond)
	return []any{
		firstID + g.auctions - 1, g.word(20), g.word(100), opening, opening + g.price(), g.now, expires,
		g.refer(g.people, activePeople, 4, 0), 10 + g.IntN(5), g.padding(390),
	}
}

func (g *generator) bid() []any {
	channel := g.IntN(len(hotChannels))
	name := hotChannels[channel]
	if g.IntN(2) == 0 {
		channel = len(hotChannels) + g.IntN(channels)
		name = fmt.Sprint("channel-", channel)
	}
	return []any{g.refer(g.auctions, openAuctions, 2, 0), g.refer(g.people, activePeople, 4, 1), g.price(), name, g.urls[channel], g.now, g.padding(68)}
}
