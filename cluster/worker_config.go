package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table/tableio"
)

const (
	defaultCheckpointEvery = 10 * time.Second
	defaultLease           = 4 * time.Second
	shortestLease          = 200 * time.Millisecond
	longestName            = 64
)

// WorkerConfig says what a worker runs.
type WorkerConfig struct {
	// Graph builds a new graph, not yet started, each time that the worker takes a
	// partition, and once more to check it. Calls may overlap. All of a job's graphs must
	// be alike and pass [dag.Graph.CheckPartition]. Sinks and triggers of their own see
	// rows again when the input is replayed.
	Graph func(partition int) (*dag.Graph, error)
	// ClockedGraph stands in place of Graph, and must make clock the graph's [dag.Config.Clock].
	// That clock is read from the log, so what depends on it is the same in a replay. A job
	// of one partition then runs any graph whose own code is deterministic.
	ClockedGraph func(partition int, clock dag.Clock) (*dag.Graph, error)
	// Outputs names the nodes, or side outputs such as "unique.duplicates", whose rows
	// are stored. The default is the last node. "NODE.rejected" for every node, and
	// [Malformed], are always stored.
	Outputs []string
	// Formats says, by source, how its JSON messages spell times and numbers. The
	// Schema in it is ignored. A row that its OnBadRow returns nil for is rejected by the
	// source, and the rest of the message is applied. Partitions may call that at the same time.
	Formats map[string]tableio.Options
	// MaxAhead rejects, by source, rows whose time is too far past the time at which they were logged.
	MaxAhead map[string]TimeLimit

	// CheckpointEvery bounds what a new owner has to replay. The default is 10 s.
	CheckpointEvery time.Duration
	// Lease is how long a silent worker keeps its partitions. The default is 4 s. Give
	// all workers the same.
	Lease time.Duration
	// Alone takes every partition at once, without leases. It is for a server that no
	// other worker can reach.
	Alone bool
	// AcceptGap goes on past input that was removed before it was applied, and records
	// that in [Malformed]. Without it the worker stops with [ErrGap].
	AcceptGap bool
	// Trim, if set, removes from the logs what is no longer needed.
	Trim *Trim

	// Name is how a job's [Status] shows the worker. The default is its host and process id.
	Name string
	// Watch, if set, is given each partition's graph before it starts. The function that it
	// returns is called once the graph has stopped.
	Watch func(partition int, g *dag.Graph) (stopped func())
}

// TimeLimit bounds a TIMESTAMP column.
type TimeLimit struct {
	Column string        `json:"column"`
	Limit  time.Duration `json:"limit"`
}

// Check returns why [Job.Worker] would refuse c for a new job, without creating one.
func (c WorkerConfig) Check(job Config) error {
	_, _, err := c.check(&Job{settings: settings{Key: job.Key, Partitions: job.Partitions, MaxAge: job.MaxAge}})
	return err
}

func (c WorkerConfig) withDefaults() WorkerConfig {
	c.CheckpointEvery, c.Lease = cmp.Or(c.CheckpointEvery, defaultCheckpointEvery), cmp.Or(c.Lease, defaultLease)
	if c.Name == "" {
		host, _ := os.Hostname() // the process id alone still helps
		c.Name = fmt.Sprintf("%.48s:%d", host, os.Getpid())
	}
	return c
}

// check returns a graph that is not started, and its plan.
func (c WorkerConfig) check(j *Job) (*dag.Graph, *plan, error) {
	c = c.withDefaults()
	if err := c.validate(j.settings.MaxAge); err != nil {
		return nil, nil, err
	}
	g, err := c.build(0, newLogClock())
	if err != nil {
		return nil, nil, err
	}
	p, err := newPlan(g, j.settings, c)
	if err != nil {
		return nil, nil, err
	}
	_, err = newInbox(j, 0, g, c)
	return g, p, err
}

func (c WorkerConfig) validate(maxAge time.Duration) error {
	// A takeover takes a lease to notice, and as long again is allowed for it.
	switch needed := c.CheckpointEvery + 2*c.Lease; {
	case (c.Graph == nil) == (c.ClockedGraph == nil):
		return errors.New("a worker needs a function that builds its graph: one of Graph and ClockedGraph")
	case c.CheckpointEvery < 0:
		return fmt.Errorf("the time between checkpoints is %v, but must be positive", c.CheckpointEvery)
	case c.Lease < shortestLease:
		return fmt.Errorf("the lease is %v, but must be at least %v", c.Lease, shortestLease)
	case len(c.Name) > longestName:
		return fmt.Errorf("the worker's name has %d bytes, and the limit is %d", len(c.Name), longestName)
	case c.Trim != nil && c.Trim.KeepInput < 0:
		return fmt.Errorf("input is to be kept for %v, which must not be negative", c.Trim.KeepInput)
	case maxAge > 0 && maxAge <= needed:
		return fmt.Errorf("the maximum age, %v, must be more than the time between checkpoints and two leases, %v, or input would expire before a takeover could replay it", maxAge, needed)
	}
	return nil
}

func (c WorkerConfig) build(partition int, clock dag.Clock) (g *dag.Graph, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in building the graph: %v", cause)
		}
	}()
	if c.Graph != nil {
		g, err = c.Graph(partition)
	} else {
		g, err = c.ClockedGraph(partition, clock)
	}
	if err != nil {
		return nil, err
	}
	if g == nil {
		return nil, errors.New("the graph is nil")
	}
	return g, g.Err()
}
