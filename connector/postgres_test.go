//go:build unix

package connector_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

type database struct{ *servers.Program }

func (d database) url() string {
	return fmt.Sprintf("postgres://weir@%s/postgres?sslmode=verify-full&sslrootcert=%s", d.Address(), d.Cert)
}

func (d database) connection() string {
	return fmt.Sprintf(`url: %q, password: "${PASSWORD}"`, d.url())
}

// try returns the rows of a statement that gives one text column, or none.
func (d database) try(statement string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	config, err := pgx.ParseConfig(d.url())
	if err != nil {
		return nil, err
	}
	config.Password, config.RuntimeParams["timezone"] = servers.Password, "UTC"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx) //nolint:errcheck // the statement is done
	rows, err := conn.Query(ctx, statement)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (d database) query(t *testing.T, statement string) []string {
	rows, err := d.try(statement)
	require.NoError(t, err)
	return rows
}

// table returns a function that gives a table's rows as PostgreSQL prints them, or why it cannot.
func (d database) table(name string) func() []string {
	return func() []string {
		rows, err := d.try("SELECT t::text FROM " + name + " t")
		if err != nil {
			return []string{err.Error()}
		}
		return rows
	}
}

func (d database) open(t testing.TB, sink postgres.Sink, schema *table.Schema) service.SinkWriter {
	sink.URL, sink.Password = d.url(), servers.Password
	w, err := sink.Open(t.Context(), service.SinkTarget{Job: "job", Name: sink.Table, Schema: schema})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func commit(t testing.TB, w service.SinkWriter, b table.Batch) {
	require.NoError(t, w.Write(t.Context(), cluster.ID{}, b))
	require.NoError(t, w.Commit(t.Context(), w.Position()+"."))
}

func revised(t testing.TB, columns string, revision table.Revision) *table.Schema {
	schema, err := table.MustSchema(columns).WithRevision(revision)
	require.NoError(t, err)
	return schema
}

func batch(t testing.TB, schema *table.Schema, slices ...any) table.Batch {
	b, err := table.FromSlices(schema, slices...)
	require.NoError(t, err)
	return b
}

func TestPostgresWriter(t *testing.T) {
	t.Parallel()
	d := database{servers.Postgres(t)}

	t.Run("random corrections, with null keys", func(t *testing.T) {
		schema := revised(t, "v LONG, a LONG, status SYMBOL, b SYMBOL", table.Revision{StatusColumn: "status", RowKey: []string{"b", "a"}})
		w, random, live := d.open(t, postgres.Sink{Table: "folded"}, schema), rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for version := 0; version < 400; {
			rows := table.NewBuilder(schema)
			for range 1 + random.IntN(30) {
				c, a, b := rows.Columns(), random.IntN(3), []string{"", "x", "y"}[random.IntN(3)]
				version++
				c[0].AppendLong(int64(version))
				c[1].AppendLong(int64(a))
				c[3].AppendText(b)
				key := strings.Replace(fmt.Sprint(b, ",", a), "0", "", 1)
				if a == 0 {
					c[1].SetNull(c[1].Len() - 1)
				}
				if b == "" {
					c[3].SetNull(c[3].Len() - 1)
				}
				switch {
				case live[key] == 0:
					c[2].AppendText(table.StatusNew)
				case random.IntN(2) == 0:
					c[2].AppendText(table.StatusUpdate)
				default:
					c[2].AppendText(table.StatusDelete)
					delete(live, key)
					continue
				}
				live[key] = version
			}
			b, err := rows.Batch()
			require.NoError(t, err)
			commit(t, w, b)
			var want []string
			for key, v := range live {
				want = append(want, fmt.Sprintf("(%s,%d)", key, v))
			}
			require.ElementsMatch(t, want, d.table("folded")())
		}
	})

	t.Run("all types and odd names", func(t *testing.T) {
		schema, err := table.NewSchema(table.Field{Name: `a "b"; --%s`, Type: column.String}, table.Field{Name: "select", Type: column.Timestamp},
			table.Field{Name: "X", Type: column.Double}, table.Field{Name: "n", Type: column.Long}, table.Field{Name: "stands", Type: column.Bool})
		require.NoError(t, err)
		b := batch(t, schema, []string{"'); --", "a\x00"}, []time.Time{time.Unix(-1, 1999), time.Unix(0, 0)},
			[]float64{math.NaN(), math.Inf(-1)}, []int64{math.MinInt64, 0}, []bool{true, false})
		want := []string{`("'); --","1969-12-31 23:59:59.000001+00",NaN,-9223372036854775808,t)`, "(a\uFFFD,\"1970-01-01 00:00:00+00\",-Infinity,0,f)"}
		appended, upserted := d.open(t, postgres.Sink{Table: `public.My "Rows"`}, schema), d.open(t, postgres.Sink{Table: "upserted", Key: schema.Names()[:1]}, schema)
		for range 2 {
			commit(t, appended, b)
			commit(t, upserted, b)
		}
		assert.ElementsMatch(t, append(want, want...), d.table(`"My ""Rows"""`)())
		assert.ElementsMatch(t, want, d.table("upserted")())
	})

	t.Run("a table of the user's", func(t *testing.T) {
		d.query(t, "CREATE TABLE own (id uuid PRIMARY KEY, time timestamp, sym varchar(3), note text DEFAULT 'kept')")
		const id = "00000000-0000-0000-0000-000000000001"
		schema := table.MustSchema("id STRING, time TIMESTAMP, sym SYMBOL, added LONG")
		w := d.open(t, postgres.Sink{Table: "own", Key: []string{"id"}}, schema)
		commit(t, w, batch(t, schema, []string{id}, []time.Time{time.Unix(0, 0)}, []string{"ELM"}, []int64{7}))
		assert.Equal(t, []string{"(" + id + `,"1970-01-01 00:00:00",ELM,kept,7)`}, d.table("own")())
		assert.ErrorContains(t, w.Write(t.Context(), cluster.ID{}, batch(t, schema, []string{id}, []time.Time{time.Unix(0, 0)}, []string{"BIRCH"}, []int64{7})), "too long")
	})

	t.Run("keys finer than a microsecond", func(t *testing.T) {
		schema := revised(t, "time TIMESTAMP", table.Revision{RowKey: []string{"time"}})
		b := batch(t, schema, []time.Time{time.Unix(0, 1), time.Unix(0, 2)})
		require.ErrorContains(t, d.open(t, postgres.Sink{Table: "fine"}, schema).Write(t.Context(), cluster.ID{}, b), "make that column a bigint")
		d.query(t, "ALTER TABLE fine ALTER time TYPE bigint USING extract(epoch FROM time) * 1e9")
		commit(t, d.open(t, postgres.Sink{Table: "fine"}, schema), b)
		assert.ElementsMatch(t, []string{"(1)", "(2)"}, d.table("fine")())
	})

	t.Run("one row, as a changelog", func(t *testing.T) {
		schema := revised(t, "total LONG, op SYMBOL", table.Revision{StatusColumn: "op", Single: true, Changelog: true})
		w := d.open(t, postgres.Sink{Table: "single"}, schema)
		commit(t, w, batch(t, schema, []int64{1, 1}, []string{"+I", "-U"}))
		commit(t, w, batch(t, schema, []int64{2}, []string{"+U"}))
		assert.Equal(t, []string{"(t,2)"}, d.table("single")())
		commit(t, w, batch(t, schema, []int64{2}, []string{"-D"}))
		assert.Empty(t, d.table("single")())
	})

	t.Run("a frozen writer neither blocks nor commits", func(t *testing.T) {
		schema, sink := table.MustSchema("n LONG"), postgres.Sink{Table: "fenced"}
		one := batch(t, schema, []int64{1})
		idle, busy := d.open(t, sink, schema), d.open(t, sink, schema)
		require.NoError(t, busy.Write(t.Context(), cluster.ID{}, one))
		commit(t, d.open(t, sink, schema), one)
		require.Error(t, busy.Commit(t.Context(), "busy"))
		require.NoError(t, idle.Write(t.Context(), cluster.ID{}, one))
		require.ErrorContains(t, idle.Commit(t.Context(), "idle"), "another process")
		assert.Equal(t, ".", d.open(t, sink, schema).Position())
		assert.Equal(t, []string{"(1)"}, d.table("fenced")())
	})
}

func TestPostgresThroughKills(t *testing.T) {
	t.Parallel()
	d := database{servers.Postgres(t)}
	s, market := newSite(t, d.connection(), "sources:\n  in: {columns: {sym: SYMBOL, id: LONG, size: LONG}}"+tradesToPostgres), newMarket()
	post := func(p *process) {
		for range 3 {
			var body strings.Builder
			for range 300 {
				_, trade := market.next()
				body.WriteString(trade + "\n")
			}
			p.post(body.String())
		}
	}
	for range 5 {
		p := s.spawn()
		post(p)
		p.awaitWork("totals_postgres")
		post(p)
		p.killSoon()
	}
	p := s.spawn()
	for range 2 {
		post(p)
		d.Stop(syscall.SIGQUIT)
		post(p)
		p.awaitError("totals_postgres", "")
		s.eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, p.connector("totals_postgres").Lag, int64(900)) })
		d.Start()
		market.await(s, d)
	}
	p.terminate()
	s.spawn(wrongPassword).awaitError("totals_postgres", "password authentication failed")
}

// BenchmarkPostgres commits batches of 2,000 trades of 10 symbols to a table that grows. The
// time of a batch should not depend on -benchtime. The server does not sync.
func BenchmarkPostgres(b *testing.B) {
	const rows = 2000
	d := database{servers.Postgres(b)}
	keyed := table.Revision{StatusColumn: "status", RowKey: []string{"sym", "id"}}
	for _, c := range []struct {
		name        string
		revision    table.Revision
		deleteEvery int
	}{{"append", table.Revision{}, rows}, {"upsert", keyed, rows}, {"delete_a_tenth", keyed, 10}} {
		b.Run(c.name, func(b *testing.B) {
			schema := revised(b, "sym SYMBOL, id LONG, price DOUBLE, status SYMBOL", c.revision)
			w := d.open(b, postgres.Sink{Table: c.name}, schema)
			syms, ids, prices, flags := make([]string, rows), make([]int64, rows), make([]float64, rows), make([]string, rows)
			for first := 0; b.Loop(); first += rows {
				for i := range rows {
					ids[i], flags[i] = int64(first+i), table.StatusNew
					if i > 0 && i%c.deleteEvery == 0 {
						ids[i], flags[i] = ids[i]/2, table.StatusDelete
					}
					syms[i] = fmt.Sprint("S", ids[i]%10)
				}
				commit(b, w, batch(b, schema, syms, ids, prices, flags))
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
