package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/service"
)

const (
	positionsTable = "weir_positions"
	// setupLock is the advisory lock under which tables are made, since two sessions that
	// create one at once get an error even with IF NOT EXISTS. It is "weir" in ASCII.
	setupLock = 0x77656972
)

// position is a sink's row in weir_positions, which is beside its table.
//
// A commit changes the row only if it is as the writer last saw it, so of two writers only
// one can commit the same rows. Each transaction also holds an advisory lock of the sink's.
// By that a new writer finds a transaction that a frozen or vanished one has left open, and
// ends it. Its row locks would otherwise hold up the sink for hours.
type position struct {
	table     string // quoted
	job, sink string
	lock      [2]int32
	text      string
}

func newPosition(beside pgx.Identifier, target service.SinkTarget) *position {
	sum := sha256.Sum256([]byte(target.Job + " " + target.Name))
	return &position{
		table: append(slices.Clone(beside[:len(beside)-1]), positionsTable).Sanitize(), job: target.Job, sink: target.Name,
		lock: [2]int32{int32(binary.BigEndian.Uint32(sum[:]) >> 1), int32(binary.BigEndian.Uint32(sum[4:]) >> 1)},
	}
}

// queueLock starts a transaction. Results are trimmed once they are committed, so the commit
// must wait for the disk even where the server's default does not.
func (p *position) queueLock(statements *pgx.Batch) {
	statements.Queue(`SELECT pg_advisory_xact_lock($1::int, $2::int)`, p.lock[0], p.lock[1])
	statements.Queue(`SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
}

// takeOver reads the position, once any transaction of an earlier writer has ended one way or
// the other. It leaves tx with the setup lock.
func (p *position) takeOver(ctx context.Context, tx pgx.Tx) error {
	var statements pgx.Batch
	statements.Queue(`SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE locktype = 'advisory' AND classid = $1::int::oid AND objid = $2::int::oid AND objsubid = 2
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, p.lock[0], p.lock[1])
	p.queueLock(&statements)
	statements.Queue(`SELECT pg_advisory_xact_lock($1::bigint)`, setupLock)
	if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
		return err
	}
	if err := createIfMissing(ctx, tx, p.table, `job text, sink text, position text NOT NULL, PRIMARY KEY (job, sink)`); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `INSERT INTO `+p.table+` (job, sink, position) VALUES ($1, $2, '') ON CONFLICT DO NOTHING`, p.job, p.sink); err != nil {
		return err
	}
	return tx.QueryRow(ctx, `SELECT position FROM `+p.table+` WHERE job = $1 AND sink = $2`, p.job, p.sink).Scan(&p.text)
}

func (p *position) advance(ctx context.Context, tx pgx.Tx, to string) error {
	changed, err := tx.Exec(ctx, `UPDATE `+p.table+` SET position = $1 WHERE job = $2 AND sink = $3 AND position = $4`, to, p.job, p.sink, p.text)
	if err != nil {
		return err
	}
	if changed.RowsAffected() != 1 {
		return errors.New("another process has moved the sink's position in " + positionsTable)
	}
	p.text = to
	return nil
}
