package live

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
)

// trades appends one batch of trades with the ids [from, to).
func (s *site) trades(from, to int, sym string) {
	ids := make([]int, to-from)
	for i := range ids {
		ids[i] = from + i
	}
	b, err := table.FromSlices(table.MustSchema("id LONG, sym SYMBOL, price DOUBLE"), ids, slices.Repeat([]string{sym}, len(ids)), slices.Repeat([]float64{1}, len(ids)))
	require.NoError(s, err)
	require.NoError(s, s.source("trades").Append(s.Context(), b))
}

func TestChangesResume(t *testing.T) {
	s := serveTrades(t, Config{})
	s.trade(1, "A", 5)
	afterRows := s.get("/nodes/tagged/rows").header.Get("Last-Event-ID")
	next := s.listen("tagged", nil)
	s.trade(1, "A\n\ndata: x\r", 6)
	s.trade(2, "B", 7)
	s.trade(1, "A", 0)
	events := []event{next(), next(), next()}
	assert.JSONEq(t, `{"id": 1, "sym": "A\n\ndata: x\r", "price": 6, "status": "UPDATE"}`, events[0].data)
	assert.JSONEq(t, `{"id": 1, "sym": "A", "price": 0, "status": "DELETE"}`, events[2].data)

	assert.Equal(t, events[0], s.listen("tagged", nil, "after", afterRows)())
	assert.Equal(t, events[2], s.listen("tagged", http.Header{"Last-Event-Id": {events[1].id}}, "after", afterRows)())
	some := s.listen("tagged", nil, "after", afterRows, "where", `status != "UPDATE"`, "limit", "1")
	assert.Equal(t, []event{events[1], {}}, []event{some(), some()})

	restarted := serveTrades(t, Config{})
	restarted.trade(9, "C", 1)
	again := restarted.listen("tagged", nil, "after", events[2].id)
	gap := again()
	assert.Equal(t, []string{"gap", `{"restarted":true}`}, []string{gap.kind, gap.data})
	assert.Contains(t, again().data, `"id":9`)

	s.Close()
	assert.Zero(t, next(), "the stream ends")
	s.trade(3, "A", 1)
}

func TestAListenerGetsAllOfABurst(t *testing.T) {
	s := serveTrades(t, Config{Rows: 10})
	next := s.listen("tagged", nil)
	s.trades(0, 9000, "A")
	for id := range 9000 {
		require.Equal(t, fmt.Sprintf(`{"id":%d,"sym":"A","price":1,"status":"NEW"}`, id), next().data)
	}
}

func TestMissedChangesAreCounted(t *testing.T) {
	s := serveTrades(t, Config{Rows: 10})
	start := s.get("/nodes/trades/rows").header.Get("Last-Event-ID")
	s.trades(0, 5000, "A")
	next := s.listen("trades", nil, "after", start)
	assert.Equal(t, `{"missed":4990}`, next().data)
	assert.Contains(t, next().data, `"id":4990,`)
}

func TestAClientThatDoesNotReadHoldsNothingUp(t *testing.T) {
	s := serveTrades(t, Config{Rows: 10})
	next := s.listen("trades", nil)
	const rows = 1_500_000 // more than the log and the sockets hold
	for from := 0; from < rows; from += 50_000 {
		s.trades(0, 50_000, strings.Repeat("x", 100))
	}
	_, kept, err := s.find(pathTo("trades"))
	require.NoError(t, err)
	kept.mu.Lock()
	assert.LessOrEqual(t, kept.log.bytes, listenerBytes)
	kept.mu.Unlock()
	for e := next(); e.kind != "gap"; e = next() {
		require.NotZero(t, e)
	}
}

func pathTo(name string) *http.Request {
	r := new(http.Request)
	r.SetPathValue("name", name)
	return r
}

func TestListenersAreLimited(t *testing.T) {
	s := serveTrades(t, Config{})
	for range maxListeners {
		s.listen("trades", nil)
	}
	assert.Equal(t, http.StatusTooManyRequests, s.get("/nodes/trades/changes").status)
	assert.Equal(t, http.StatusOK, s.get("/nodes").status)
}
