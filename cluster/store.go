package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

// stateStore holds one checkpoint of any size, with a label, in the job's control stream.
//
// The bytes go in as chunks, which mean nothing until a commit lists them. A commit
// is conditional on the one that its writer last loaded or stored, so an older state
// never replaces a newer. Everything before a commit's first chunk is then purged:
// old checkpoints, and the chunks of writers that died. That cannot hurt a writer in
// progress, which either started after this commit or will fail its own.
//
// JetStream's object store would not do: its puts are not conditional, and it has no
// way to find the chunks of a put that never finished.
type stateStore struct {
	job    *Job
	prefix string
	commit uint64 // the sequence of the newest commit that is known
}

type commit struct {
	Chunks []uint64 `json:"chunks"`
	Label  any      `json:"label"`
}

func (j *Job) stateStore(name string) *stateStore {
	return &stateStore{job: j, prefix: j.controlSubject("state." + name + ".")}
}

// store returns natslog.ErrConflict if someone else has stored since.
func (s *stateStore) store(ctx context.Context, label any, state []byte) error {
	log, c := s.job.control, commit{Label: label}
	for chunk := range slices.Chunk(state, min(s.job.roomToGet(headerRoom), largestMessage)) {
		sequence, err := log.Add(ctx, &nats.Msg{Subject: s.prefix + "chunk", Data: chunk})
		if err != nil {
			return err
		}
		c.Chunks = append(c.Chunks, sequence)
	}
	body, err := json.Marshal(c)
	if err != nil {
		return err
	}
	sequence, err := log.AppendToSubject(ctx, &nats.Msg{Subject: s.prefix + "commit", Data: body}, s.commit)
	if err != nil {
		return err
	}
	s.commit = sequence
	first := append(c.Chunks, sequence)[0]
	return log.Purge(ctx, jetstream.WithPurgeSubject(s.prefix+"*"), jetstream.WithPurgeSequence(first))
}

// loadLabel decodes the label, and returns the commit that has it, or nil if there is none.
func (s *stateStore) loadLabel(ctx context.Context, label any) (*commit, error) {
	last, err := s.job.control.Last(ctx, s.prefix+"commit")
	if err != nil || last == nil {
		return nil, err
	}
	c := &commit{Label: label}
	if err := json.Unmarshal(last.Data, c); err != nil {
		return nil, fmt.Errorf("the record at %s is damaged: %w", last.Subject, err)
	}
	s.commit = last.Sequence
	return c, nil
}

// isStale reports whether someone else has stored since the last load or store.
func (s *stateStore) isStale(ctx context.Context) (bool, error) {
	last, err := s.job.control.Last(ctx, s.prefix+"commit")
	return last != nil && last.Sequence != s.commit, err
}

// load returns the state, or nil if there is none, and decodes its label.
func (s *stateStore) load(ctx context.Context, label any) ([]byte, error) {
	for {
		known := s.commit
		var text json.RawMessage // decoded once, so that nothing of an older label stays
		c, err := s.loadLabel(ctx, &text)
		if err != nil || c == nil {
			return nil, err
		}
		// A chunk is missing if a newer commit has come meanwhile.
		switch state, err := readChunks(ctx, s.job.control, c.Chunks); {
		case err != nil:
			return nil, err
		case state != nil:
			return state, json.Unmarshal(text, label)
		case s.commit == known:
			return nil, fmt.Errorf("part of the checkpoint at %scommit has been removed", s.prefix)
		}
	}
}

func readChunks(ctx context.Context, log *natslog.Log, sequences []uint64) (state []byte, err error) {
	for _, sequence := range sequences {
		chunk, err := log.At(ctx, sequence)
		if err != nil || chunk == nil {
			return nil, err
		}
		state = append(state, chunk.Data...)
	}
	return state, nil
}

// ErrConflict is returned by [Bookmark.Store] if someone else has stored since.
var ErrConflict = natslog.ErrConflict

// Bookmark is a small value that is kept with a job, such as how far a connector has
// got. It is not safe for concurrent use.
type Bookmark struct{ store *stateStore }

// Bookmark returns the bookmark of any name.
func (j *Job) Bookmark(name string) *Bookmark {
	return &Bookmark{j.stateStore("bookmark-" + hashOf(name).String())}
}

// Load decodes the stored JSON into value, and reports whether there is any.
func (b *Bookmark) Load(ctx context.Context, value any) (bool, error) {
	if ctx == nil || value == nil {
		return false, errors.New("the context or the value is nil")
	}
	c, err := b.store.loadLabel(ctx, value)
	return c != nil, b.store.job.wrap(err)
}

// Store stores value as JSON, in place of what this Bookmark last loaded or stored.
func (b *Bookmark) Store(ctx context.Context, value any) error {
	if ctx == nil {
		return errNilContext
	}
	return b.store.job.wrap(b.store.store(ctx, value, nil))
}
