// Package postgres is a sink that keeps a PostgreSQL table equal to an output with its
// corrections applied, for a service to run.
//
// It commits its position in the transaction of the rows, so each is applied exactly once.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

// answerTime is how long the server may take over one call before the sink counts as failing.
const answerTime = time.Minute

// Sink creates its table if there is none, and adds the columns that it lacks. Rows are
// upserted and deleted by their key, or appended if they have none.
type Sink struct {
	// URL is a connection string of libpq, which also holds the TLS settings. What it leaves
	// out comes from the PG environment variables, such as PGPASSWORD.
	URL string
	// Password, if set, replaces the URL's, and needs no escaping.
	Password string
	// Table is NAME or SCHEMA.NAME, with its letter case as written.
	Table string
	// Key names the columns to upsert by, for an output that has no row key.
	Key []string
}

// Check implements [pipeline.Checker].
func (s Sink) Check(schema *table.Schema) error {
	if s.URL == "" {
		return errors.New("it needs a url")
	}
	_, err := newLayout(s, schema)
	return err
}

// Open implements [service.Sink].
func (s Sink) Open(ctx context.Context, target service.SinkTarget) (service.SinkWriter, error) {
	layout, err := newLayout(s, target.Schema)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{conn: conn, layout: layout, position: newPosition(layout.name, target)}
	if err := w.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the table %s: %w", s.Table, err), w.Close())
	}
	return w, nil
}

func (s Sink) connect(ctx context.Context) (*pgx.Conn, error) {
	if err := setting.Expand(&s.URL, &s.Password); err != nil {
		return nil, err
	}
	if strings.TrimSpace(s.URL) == "" {
		return nil, errors.New("url is empty")
	}
	// The parser's error quotes the URL, and a stray @ would put some of a password in the host's name.
	config, err := pgx.ParseConfig(s.URL)
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, errors.New("url must be like postgres://USER@HOST:PORT/DATABASE?sslmode=verify-full, with special characters " +
			"percent-encoded, and any files that it names must be readable")
	}
	if s.Password != "" {
		config.Password = s.Password
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "weir"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		// The server would keep a prepared statement's plan, and one made for a new table scans all of it.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return pgx.ConnectConfig(ctx, config)
}

type writer struct {
	conn     *pgx.Conn
	layout   *layout
	position *position
	tx       pgx.Tx // nil until there is a row to commit
}

// prepare takes over from any earlier writer, and makes the tables fit.
func (w *writer) prepare(ctx context.Context) error {
	return pgx.BeginTxFunc(ctx, w.conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := w.position.takeOver(ctx, tx); err != nil {
			return err
		}
		return w.layout.create(ctx, tx)
	})
}

func (w *writer) Position() string { return w.position.text }

func (w *writer) Write(ctx context.Context, _ cluster.ID, b table.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var statements pgx.Batch
	if w.tx == nil {
		tx, err := w.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
		if err != nil {
			return err
		}
		w.tx = tx
		w.position.queueLock(&statements)
	}
	if err := w.layout.queueRows(&statements, b); err != nil {
		return err
	}
	return w.tx.SendBatch(ctx, &statements).Close()
}

func (w *writer) Commit(ctx context.Context, position string) error {
	if w.tx == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if err := w.position.advance(ctx, w.tx, position); err != nil {
		return err
	}
	tx := w.tx
	w.tx = nil
	return tx.Commit(ctx)
}

// Close rolls back, by ending the session.
func (w *writer) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = w.conn.Close(ctx) // the connection is closed even if the server cannot be told
	return nil
}
