package service

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const followPipeline = `
sources:
  in: {follow: in.csv, columns: {n: LONG, note: STRING}}
steps: [{name: numbers, select: [n]}]
sinks:
  - {folder: out, every: 1ms}
  - {from: in.rejected, folder: rejected, every: 1ms}
`

func (s *site) appendTo(name, text string) {
	file, err := os.OpenFile(s.path(name), os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
	require.NoError(s, err)
	_, err = file.WriteString(text)
	require.NoError(s, err)
	require.NoError(s, file.Close())
}

func (s *site) rename(from, to string) { require.NoError(s, os.Rename(s.path(from), s.path(to))) }

func upTo(n int) (numbers []string) {
	for i := range n {
		numbers = append(numbers, fmt.Sprint(i+1))
	}
	return numbers
}

func TestFollow(t *testing.T) {
	const header = "\ufeffn,note\r\n"
	s := newSite(t, followPipeline)
	r := s.start(Config{})
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, r.Connectors()[0].Error, "in.csv") })
	s.write("in.csv", header+"1,\"two\r\nlines\"\r\nx,bad\r\n2,a\r\n3")
	s.awaitRows("out", upTo(2)...)
	r.stop()

	s.appendTo("in.csv", ",the rest of a line\r\n")
	r = s.start(Config{})
	s.awaitRows("out", upTo(3)...)

	s.rename("in.csv", "in.csv.1") // the writer goes on in the old file for a moment
	s.write("in.csv", "")
	s.appendTo("in.csv.1", "4,no line end")
	s.appendTo("in.csv", header+"5,a\r\n")
	s.awaitRows("out", upTo(5)...)

	s.write("in.csv.2", header+"5,a\r\n6,only in the copy\r\n") // copied and truncated
	s.write("in.csv", header+"7,a\r\n")
	s.awaitRows("out", upTo(7)...)
	r.stop()

	s.appendTo("in.csv", "8,a\r\n") // rotated twice while nothing runs
	s.rename("in.csv", "in-20260105.csv")
	s.write("in-20260106.csv", header+"9,a\r\n")
	s.write("in-other.csv", header+"-1,unrelated\r\n")
	s.write("in.csv", header+"10,a\r\n")
	for i, name := range []string{"in.csv.1", "in.csv.2", "in-20260105.csv", "in-20260106.csv"} {
		require.NoError(t, os.Chtimes(s.path(name), time.Time{}, time.Unix(int64(i), 0)))
	}
	r = s.start(Config{})
	s.awaitRows("out", upTo(10)...)
	r.stop()
	assert.NotContains(t, s.log.String(), "is gone")

	s.write("in.csv", header+"11,a\r\n")
	r = s.start(Config{})
	s.awaitRows("out", upTo(11)...)
	r.stop()
	assert.Contains(t, s.log.String(), "the file that was being followed is gone")
	assert.Regexp(t, `^\[,,"[^\]]*line 4[^\]]*x,bad[^,]*\]$`, fmt.Sprint(s.rows("rejected")))
}

// The rows of a backlog are old, and the heartbeat must not close their windows ahead of them.
func TestHeartbeatWaitsForABacklog(t *testing.T) {
	s := newSite(t, `
sources:
  in: {follow: in.jsonl, columns: {time: TIMESTAMP}, epoch: ms, heartbeat: 100ms}
steps: [{name: days, timeseries: {time: time, size: 1d, metrics: {rows: count()}}}, {name: counts, select: [rows]}]
sinks: [{folder: out, every: 1ms}]
`)
	r := s.start(Config{})
	eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, r.Connectors()[0].Failures, int64(3)) })
	s.write("whole", strings.Repeat("{\"time\": 1000}\n", 300_000))
	s.rename("whole", "in.jsonl")
	s.awaitRows("out", "300000")
}
