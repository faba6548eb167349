package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// ownerSubject is for messages without rows, by which an owner fences off the one
// before it, and says how far it has got.
const ownerSubject = "_owner"

// progress is how far a partition's results are stored. Every message in its log of
// results has it, so the last one is all that a new owner needs to read: it drops
// what the input up to Input gives, and then the rows that are Ahead. That cut lies
// between two input messages, so it also holds for a graph that has been upgraded.
type progress struct {
	Rows  []int64 `json:"rows"`  // by output
	Input uint64  `json:"input"` // all results of the input up to here are stored
	// Ahead counts, by output, the stored rows that later input gave. The first release
	// left it out; see checkpointLabel.Emitted.
	Ahead    []int64 `json:"ahead"`
	Revision int     `json:"revision,omitempty"` // of the plan
	Owner    string  `json:"owner,omitempty"`
	Ended    bool    `json:"ended,omitempty"`
}

func progressOf(m *jetstream.RawStreamMsg) (p progress, err error) {
	if err := json.Unmarshal([]byte(m.Header.Get(progressHeader)), &p); err != nil {
		return p, fmt.Errorf("message %d on %s was not written by a worker: %w", m.Sequence, m.Subject, err)
	}
	return p, nil
}

// rows is 0 for an output that an upgrade has added since.
func (p progress) rows(output int) int64 {
	if output >= len(p.Rows) {
		return 0
	}
	return p.Rows[output]
}

func (p progress) owner() string { return cmp.Or(p.Owner, "unnamed") }

// storedProgress returns what a partition's owner last said without sending rows. That
// is at most markEvery behind its last results.
func (j *Job) storedProgress(ctx context.Context, partition int) (progress, error) {
	log, err := j.openLog(ctx, results, partition)
	if err != nil {
		return progress{}, err
	}
	last, err := log.Last(ctx, j.subject(results, partition, ownerSubject))
	if err != nil {
		return progress{}, err
	}
	if last != nil {
		return progressOf(last)
	}
	var label checkpointLabel // the message may have expired
	_, err = j.stateStore(strconv.Itoa(partition)).loadLabel(ctx, &label)
	return label.Stored, err
}
