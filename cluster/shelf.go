package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

// shelf holds one checkpoint of any size, in the job's control stream.
//
// The bytes go in as chunks, which mean nothing until a commit lists them. A commit
// is conditional on the one that its writer last loaded or stored, so an older state
// never replaces a newer. Everything before a commit's first chunk is then purged:
// old checkpoints, and the chunks of writers that died. That cannot hurt a writer in
// progress, which either started after this commit or will fail its own.
//
// JetStream's object store would not do: its puts are not conditional, and it has no
// way to find the chunks of a put that never finished.
type shelf struct {
	job    *Job
	prefix string
	commit uint64 // the sequence of the newest commit that is known
}

type commit struct {
	Chunks []uint64 `json:"chunks"`
	Label  any      `json:"label"`
}

func (j *Job) shelf(name string) *shelf {
	return &shelf{job: j, prefix: j.controlSubject("state." + name + ".")}
}

// store returns natslog.ErrConflict if someone else has stored since.
func (s *shelf) store(ctx context.Context, label any, state []byte) error {
	log, c := s.job.control, commit{Label: label}
	for chunk := range slices.Chunk(state, min(s.job.room(headerRoom), largestMessage)) {
		sequence, err := log.Add(ctx, s.prefix+"chunk", chunk)
		if err != nil {
			return err
		}
		c.Chunks = append(c.Chunks, sequence)
	}
	body, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if s.commit, err = log.AppendToSubject(ctx, &nats.Msg{Subject: s.prefix + "commit", Data: body}, s.commit); err != nil {
		return err
	}
	return log.Retry(ctx, "remove old checkpoints", func(ctx context.Context) error {
		return log.Stream.Purge(ctx, jetstream.WithPurgeSubject(s.prefix+"*"), jetstream.WithPurgeSequence(c.Chunks[0]))
	})
}

// load returns the state, or nil if there is none, and decodes its label.
func (s *shelf) load(ctx context.Context, label any) ([]byte, error) {
	for {
		last, err := s.job.control.Last(ctx, s.prefix+"commit")
		if err != nil || last == nil {
			return nil, err
		}
		c := commit{Label: label}
		if err := json.Unmarshal(last.Data, &c); err != nil {
			return nil, fmt.Errorf("the checkpoint at %s is damaged: %w", last.Subject, err)
		}
		again := last.Sequence == s.commit
		s.commit = last.Sequence
		// A chunk is missing if a newer commit has come meanwhile.
		if state, err := readChunks(ctx, s.job.control, c.Chunks); err != nil || state != nil {
			return state, err
		}
		if again {
			return nil, fmt.Errorf("part of the checkpoint at %s has been removed", last.Subject)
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
