package merge_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const quotes = "time TIMESTAMP, g STRING, v STRING"

var byG = merge.AsOf{Time: "time", Key: []string{"g"}}

func quoted(t testing.TB) script {
	return newScript(t, byGroup(t).inputs[a].Schema, table.MustSchema(quotes))
}

func taggedAndQuoted(t testing.TB) script {
	return newScript(t, tagged(t).inputs[a].Schema, table.MustSchema(quotes))
}

func TestAsOfWaitsUntilTheRightSideIsPast(t *testing.T) {
	s := quoted(t)
	events := []optest.Event{s.rows(a, "x 1 t1 \n x 2 t2 \n - 3 t3 \n y 4 t4 \n x 5 t5"), s.rows(b, "2 x q1 \n 2 x q2 \n 3 - q3 \n 5 x q4")}
	got := s.open(byG, events...)
	require.Equal(t, []string{"g", "time", "v", "b_v"}, got.Rows.Schema().Names())
	optest.Equal(t, "v b_v \n t1 - \n t2 q2 \n t3 q3 \n t4 -", got.Rows)
	optest.Equal(t, "v \n t5", got.State)
	require.Equal(t, "b", got.Stats.WaitingFor)

	require.Equal(t, 4, s.open(byG, append(events, watermark(b, 5))...).Rows.Len())
	for _, release := range []optest.Event{watermark(b, 6), idle(b), end(b), s.rows(b, "6 z q5")} {
		require.Equal(t, "q4", texts(t, s.open(byG, append(events, release)...).Rows, "b_v")[4])
	}
}

func TestAsOfWithin(t *testing.T) {
	s := quoted(t)
	got := s.run(merge.AsOf{Time: "time", Within: 2 * time.Second}, s.rows(b, "1 x q1"), s.rows(a, "y 3 t1 \n y 3.000000001 t2"))
	optest.Equal(t, "v b_g b_v \n t1 x q1 \n t2 - -", got.Rows)
}

func TestAsOfAtTheSameTime(t *testing.T) {
	s := quoted(t)
	got := s.run(merge.AsOf{Time: "time", Within: merge.SameTime}, s.rows(b, "1 x q1"), s.rows(a, "y 1 t1 \n y 1.000000001 t2"))
	optest.Equal(t, "v b_v \n t1 q1 \n t2 -", got.Rows)
}

func TestAsOfOnALong(t *testing.T) {
	s := pair(t, table.MustSchema("seq LONG, v STRING"))
	optest.Equal(t, "b_v \n - \n q1", s.run(merge.AsOf{Time: "seq"}, s.rows(a, "-5 t1 \n 7 t2"), s.rows(b, "0 q1 \n 8 q2")).Rows)
	s.refuses(merge.AsOf{Time: "seq", Within: 1}, "must be TIMESTAMP")
}

func TestALateLeftRowGetsItsOwnMatchOrIsRejected(t *testing.T) {
	s := quoted(t)
	got := s.run(merge.AsOf{Time: "time", Key: []string{"g"}, Retain: 10 * time.Second},
		s.rows(b, "2 x q1 \n 3 y q2 \n 25 x q3 \n 40 y q4"),
		s.rows(a, `
			x 30 newest
			x 20 retained
			x 19 forgotten
			y 4  stillLatest
			x 1  beforeAny
			x -  timeless`))
	optest.Equal(t, "v b_v \n newest q3 \n retained q1 \n stillLatest q2 \n beforeAny -", got.Rows)
	require.Equal(t, []string{"its match is no longer known: it is more than retain (10s) behind the newest left time", "time is null"}, texts(t, got.Rejected, "reason"))
}

func TestCorrectionsPassThroughAsOfWellFormed(t *testing.T) {
	s := taggedAndQuoted(t)
	got := s.run(byG, s.rows(b, "1 x q1 \n 10 x q2"), s.rows(a, `
		1 x 2  NEW
		2 x 11 NEW
		1 x 2  UPDATE
		3 x 3  NEW
		4 x 3  NEW
		3 x 12 UPDATE
		4 - -  DELETE
		5 x 99 GONE
		1 - -  DELETE
		2 x 11 DELETE`))
	optest.Equal(t, `
		id status v
		1  NEW    q1
		2  NEW    q2
		3  NEW    q2
		1  DELETE -
		2  DELETE q2`, got.Rows)
	require.Equal(t, s.inputs[a].Schema.Revision(), got.Rows.Schema().Revision())
	optest.Equal(t, "id status \n 5 GONE \n 1 UPDATE \n 3 NEW \n 4 NEW \n 4 DELETE", got.Rejected)
}

func TestAsOfRejectsAnUnsortedRightRow(t *testing.T) {
	s := quoted(t)
	got := s.run(byG, s.rows(a, "x 6 t1"), s.rows(b, "5 x q1 \n 4 x q2 \n - x q3"), idle(b), s.rows(b, "6 x q4 \n 7 x q5"), s.rows(a, "x 7 t2"))
	optest.Equal(t, "b_v \n q1 \n q5", got.Rows)
	require.Equal(t, []string{
		"time goes backwards: its input had reached 1970-01-01T00:00:05Z",
		"time is null",
		"time is too late: while its input was idle, the output reached 1970-01-01T00:00:06Z",
	}, texts(t, got.Rejected, "reason"))
}

func TestRightRowsAreNotHeldForALeftSideThatIsPastOrAway(t *testing.T) {
	s := quoted(t)
	right := s.rows(b, "1 x q1 \n 2 x q2")
	require.Equal(t, 2, s.open(byG, right).Stats.Held)
	for _, e := range []optest.Event{watermark(a, 2), idle(a), end(a)} {
		require.Zero(t, s.open(byG, right, e).Stats.Held)
	}
	got := s.run(byG, right, idle(a), s.rows(a, "x 1 t1 \n x 2 t2"))
	optest.Equal(t, "v b_v \n t2 q2", got.Rows)
	optest.Equal(t, "v \n t1", got.Rejected)

	got = s.once(merge.AsOf{Time: "time", IdleAfter: time.Second}, right, s.rows(a, "x 5 t1"), wait(1))
	optest.Equal(t, "b_v \n q2", got.Rows)
}

func TestLookupUsesTheRowThatIsCurrent(t *testing.T) {
	s := newScript(t, tagged(t).inputs[a].Schema, optest.Revised(t, "g STRING, id LONG, op SYMBOL", "g"))
	got := s.run(merge.Lookup{},
		s.rows(a, "1 x 1 NEW"),
		s.rows(b, "x 10 NEW \n - 20 NEW \n y 0 DELETE \n y 0 GONE"), s.final(b, "x"), watermark(b, 9),
		s.rows(a, "1 x 1 UPDATE \n 2 - 2 NEW \n 3 x 3 GONE"), watermark(a, 2), s.final(a, "2"),
		s.rows(b, "- 21 UPDATE \n x - DELETE"),
		s.rows(a, "1 x 1 DELETE \n 4 - 4 NEW"))
	optest.Equal(t, "id status b_id \n 1 NEW - \n 1 UPDATE 10 \n 2 NEW 20 \n 1 DELETE - \n 4 NEW 21", got.Rows)
	optest.Equal(t, "g id \n - 21", got.State)
	require.Equal(t, []string{"b", "b", "a"}, texts(t, got.Rejected, "input"))
	require.Equal(t, []optest.Watermark{{After: 3, Watermark: at(2)}}, got.Watermarks)
	optest.Equal(t, "id \n 2", got.Finals)
}

func TestCorrectingAnOlderRowDoesNotMakeItCurrent(t *testing.T) {
	s := newScript(t, table.MustSchema("g SYMBOL"), optest.Revised(t, "g SYMBOL, bar LONG, v STRING, status SYMBOL", "g", "bar"))
	got := s.run(merge.Lookup{Key: []string{"g"}},
		s.rows(b, "x 1 old NEW \n x 2 new NEW \n x 1 fixed UPDATE"), s.rows(a, "x"),
		s.final(b, "x 1"), s.rows(b, "x 2 - DELETE"), s.rows(a, "x"))
	require.Equal(t, []string{"new", "fixed"}, texts(t, got.Rows, "v"))
}

func TestLookupInATableThatChanges(t *testing.T) {
	places, err := table.NewKeyed(table.MustSchema("v STRING, g STRING"), "g")
	require.NoError(t, err)
	s := newScript(t, byGroup(t).inputs[a].Schema)
	r, err := operator.NewRunner(merge.Lookup{Table: places}, s.inputs[a].Schema)
	require.NoError(t, err)
	for _, place := range []string{"hotel", "home"} {
		require.NoError(t, places.AppendRow(place, "x"))
		got, err := r.Push(a, s.rows(a, "x 1 p \n y 1 q").Rows)
		require.NoError(t, err)
		optest.Equal(t, "v table_v \n p "+place+" \n q -", got)
	}
	optest.Equal(t, "table_v \n home", s.run(merge.Lookup{Table: places}, s.rows(a, "x 1 p")).Rows)
	s.refuses(merge.Lookup{Table: places, Key: []string{"v"}}, "the table is keyed by [g]")
	quoted(t).refuses(merge.Lookup{Table: places}, "takes one input")
}

func TestAsOfAndLookupBuildErrors(t *testing.T) {
	s, left := quoted(t), quoted(t).inputs[a].Schema
	newScript(t, left).refuses(byG, "from: [left, right]")
	newScript(t, left).refuses(merge.Lookup{}, "from: [left, table]")
	newScript(t, left, nil).refuses(merge.Lookup{}, "no schema")
	s.refuses(merge.AsOf{}, "time is missing")
	s.refuses(merge.Lookup{}, "key is missing")
	s.refuses(merge.AsOf{Time: "time", Key: []string{"time"}}, `key includes "time"`)
	s.refuses(merge.AsOf{Time: "time", Within: -1}, "within is -1ns")
	s.refuses(merge.AsOf{Time: "time", Retain: -1}, "retain is -1ns")
	tagged(t).refuses(byG, `the right input "b" has the status column "status"`)
	tagged(t).refuses(merge.Lookup{Key: []string{"status"}}, "key includes the status column")
	newScript(t, left, table.MustSchema("time LONG, g SYMBOL")).refuses(byG, `time: input "b": column "time" is LONG`)
	changelog := withRevision(t, tagged(t).inputs[a].Schema, table.Revision{StatusColumn: "status", Changelog: true})
	for _, config := range []operator.Config{byG, merge.Lookup{Key: []string{"g"}}} {
		newScript(t, left, table.MustSchema("time TIMESTAMP")).refuses(config, `key: input "b": no column "g"`)
		newScript(t, left, table.MustSchema("time TIMESTAMP, g LONG")).refuses(config, `"g" is SYMBOL in "a" and LONG in "b"`)
		newScript(t, left, table.MustSchema(quotes+", b_v LONG")).refuses(config, `two columns are called "b_v"`)
		newScript(t, changelog, table.MustSchema(quotes)).refuses(config, "put the changelog step after the join")
	}
}
