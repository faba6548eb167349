// Package step is what weir's own operators share with their host, beyond the public
// contract of package operator.
package step

import (
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// Link is embedded in each of weir's own operators. Without a host that knows of it,
// nothing comes in through it and what goes out is ignored.
type Link struct {
	// In has the tags of the batch or the Final that is being applied.
	In *rowstate.Tags
	// Out has those of the next one that is sent. The host clears it.
	Out *rowstate.Tags
	// TagsWanted says that some step downstream can use tags.
	TagsWanted bool
	// Unread says that there is no step downstream, so that watermarks would go nowhere.
	Unread bool
	// Share is set while the operator is one of several copies, and Order is then wanted.
	Share *rowstate.Share
	Order Order
	// Owned is set along with it if Sharding.Whole is. It lists the copy's own among rows
	// [from, to) of an input's columns, until the next call.
	Owned func(input int, columns []*column.Vector, from, to int) []int32

	// Reserve, unless it is nil, fails if the operator cannot hold so many bytes more than
	// its Stats say. Call it where one row or batch can take far more memory than its own.
	Reserve func(bytes int) error

	// The rest is set by Build.

	// Sharding is nil if the operator cannot run as several copies.
	Sharding *Sharding
	// ByBatch says that what the operator sends depends on where its batches end.
	ByBatch bool
	// Warnings are about rows that the step will reject though its input accepts them.
	Warnings []string
	// Spellings stand for the config's fields of the same names when a checkpoint is
	// matched. An empty one is not compared. One with a dot in its name, as in
	// "Except.2026-12-25", is compared only if it was saved. One of "Columns." may also be gone.
	Spellings map[string]string
	// Programs are those whose failed casts are counted, and whose text is under the budget.
	Programs []*term.Program
}

// HostLink implements [Linked].
func (l *Link) HostLink() *Link { return l }

// Linked is an operator that has a Link.
type Linked interface{ HostLink() *Link }

// Snapshotter is an operator whose Save is Snapshot().Bytes(). Its state still fits
// when its input gains or loses columns.
type Snapshotter interface{ Snapshot() *snapshot.Snapshot }

// Watch adds a program to Programs, and returns it.
func (l *Link) Watch(p *term.Program) *term.Program {
	l.Programs = append(l.Programs, p)
	return p
}

// Spell sets one of Spellings to that of a term, or to nothing if t is nil.
func (l *Link) Spell(field string, t *term.Term) {
	if l.Spellings == nil {
		l.Spellings = map[string]string{}
	}
	l.Spellings[field] = ""
	if t != nil {
		l.Spellings[field] = t.Written().Spelling()
	}
}

// Warnf adds a warning.
func (l *Link) Warnf(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// CheckBudget is Reserve for no more than the operator holds.
func (l *Link) CheckBudget() error {
	if l.Reserve == nil {
		return nil
	}
	return l.Reserve(0)
}

// Emitter is the part of operator.Output that takes rows.
type Emitter interface{ Emit(table.Batch) error }

// Send emits rows with their tags.
func (l *Link) Send(out Emitter, b table.Batch, tags *rowstate.Tags) error {
	l.Out = tags
	return out.Emit(b)
}

// SendColumns is Send for the columns of a batch.
func (l *Link) SendColumns(out Emitter, schema *table.Schema, columns []*column.Vector, tags *rowstate.Tags) error {
	b, err := table.NewBatch(schema, columns...)
	if err != nil {
		return err
	}
	return l.Send(out, b, tags)
}
