package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
)

var (
	// ErrUpgraded ends a worker whose graph an upgrade has replaced. It has handed its partitions over.
	ErrUpgraded = errors.New("it has been upgraded")
	// ErrOtherGraph refuses a worker whose graph is not the job's.
	ErrOtherGraph = errors.New("it runs another graph")
)

// Upgrade says what becomes of the nodes that cannot take their old state.
type Upgrade struct {
	// StartEmpty names nodes that start without state.
	StartEmpty []string
	// Rebuild names nodes to refill from the input that is kept: see [Trim.KeepInput]. The
	// graph goes back to the start of that input, these nodes keep what they can of their
	// state there, and the input is replayed, muted. No result is stored again.
	Rebuild []string
}

// Upgrade makes config's graph, outputs and formats those of the job, and reports whether
// that changed anything. State carries over as by [dag.Run.Load], whose [*dag.MismatchError]
// refuses the upgrade. Subjects and row ids go on as they were.
//
// Workers that are running hand over and end with [ErrUpgraded]. Each partition changes
// when a new worker takes it, after the last input whose results are stored. Making the
// same call again does nothing.
func (j *Job) Upgrade(ctx context.Context, config WorkerConfig, upgrade Upgrade) (changed bool, err error) {
	c, err := j.newCandidate(ctx, config)
	if err != nil {
		return false, err
	}
	defer c.run.Close()
	for _, name := range slices.Concat(upgrade.StartEmpty, upgrade.Rebuild) {
		if _, err := c.graph.Node(name); err != nil {
			return false, err
		}
	}
	for {
		changed, err := j.upgradeTo(ctx, c, upgrade)
		if !errors.Is(err, natslog.ErrConflict) {
			return changed, j.wrap(err)
		}
	}
}

func (j *Job) upgradeTo(ctx context.Context, c *candidate, upgrade Upgrade) (bool, error) {
	store := j.stateStore(planStore)
	recorded, state, err := c.loadOrRecord(ctx, store)
	if err != nil {
		return false, err
	}
	doneLast := func(nodes []string, revisions map[string]int) bool {
		return !slices.ContainsFunc(nodes, func(name string) bool { return revisions[name] != max(recorded.Revision, 1) })
	}
	if c.difference(ctx, recorded, state) == nil && doneLast(upgrade.StartEmpty, recorded.Emptied) && doneLast(upgrade.Rebuild, recorded.Rebuilt) {
		return false, nil
	}
	if err := loadGraph(ctx, c.run, state, upgrade.StartEmpty, upgrade.Rebuild); err != nil {
		return false, err
	}
	if len(upgrade.Rebuild) > 0 {
		if err := j.eachPartition(ctx, j.checkRebuild); err != nil {
			return false, err
		}
	}
	next := recorded.followedBy(c.plan, upgrade)
	if err := next.checkSize(); err != nil {
		return false, err
	}
	return true, store.store(ctx, next, c.empty)
}

func (j *Job) checkRebuild(ctx context.Context, partition int) error {
	var newest checkpointLabel
	if _, err := j.stateStore(strconv.Itoa(partition)).loadLabel(ctx, &newest); err != nil {
		return err
	}
	_, _, err := j.rebuildBase(ctx, partition, newest)
	return err
}

// followedBy returns the revision after p, in which every output keeps its number.
func (p *plan) followedBy(wanted *plan, upgrade Upgrade) *plan {
	next := *wanted
	next.Created, next.Revision, next.Outputs = p.Created, p.Revision+1, slices.Clone(p.Outputs)
	for i := range next.Outputs {
		next.Outputs[i].Retired = true
	}
	for _, output := range wanted.Outputs {
		if at := slices.Index(p.outputNames(), output.Name); at >= 0 {
			next.Outputs[at] = output
		} else {
			next.Outputs = append(next.Outputs, output)
		}
	}
	next.Default = slices.Index(next.outputNames(), wanted.Outputs[0].Name)
	note := func(earlier map[string]int, nodes []string) map[string]int {
		revisions := map[string]int{}
		maps.Copy(revisions, earlier)
		maps.DeleteFunc(revisions, func(name string, _ int) bool { return !slices.Contains(next.Nodes, name) })
		for _, name := range nodes {
			revisions[name] = next.Revision
		}
		return revisions
	}
	next.Emptied, next.Rebuilt = note(p.Emptied, upgrade.StartEmpty), note(p.Rebuilt, upgrade.Rebuild)
	return &next
}

// since returns the nodes whose revision is later than that of a state.
func since(revisions map[string]int, state int) (nodes []string) {
	for _, name := range slices.Sorted(maps.Keys(revisions)) {
		if revisions[name] > state {
			nodes = append(nodes, name)
		}
	}
	return nodes
}

// candidate is a graph that has been checked and started, to be compared with a job's.
type candidate struct {
	plan  *plan
	graph *dag.Graph
	run   *dag.Run
	empty []byte // its checkpoint before any row
}

func (j *Job) newCandidate(ctx context.Context, config WorkerConfig) (c *candidate, err error) {
	if ctx == nil {
		return nil, errNilContext
	}
	c = &candidate{}
	c.graph, c.plan, err = config.check(j)
	if err != nil {
		return nil, err
	}
	c.run, err = c.graph.Start(ctx)
	if err != nil {
		return nil, err
	}
	var empty bytes.Buffer
	if err := c.run.Save(ctx, &empty); err != nil {
		c.run.Close()
		return nil, err
	}
	c.empty, c.plan.Created = empty.Bytes(), time.Now().UnixNano()
	if info, ok := debug.ReadBuildInfo(); ok {
		c.plan.Program = hashOf(info.String()).String()
	}
	return c, nil
}

// loadOrRecord returns the job's plan with its empty graph. If it has none, c becomes it.
func (c *candidate) loadOrRecord(ctx context.Context, store *stateStore) (*plan, []byte, error) {
	for {
		var recorded plan
		state, err := store.load(ctx, &recorded)
		if err != nil || state != nil {
			return &recorded, state, err
		}
		if err := store.store(ctx, c.plan, c.empty); err != nil && !errors.Is(err, natslog.ErrConflict) {
			return nil, nil, err
		}
	}
}

// difference returns how c differs from a recorded plan, or nil.
func (c *candidate) difference(ctx context.Context, recorded *plan, state []byte) error {
	p := c.plan
	switch err := c.run.Load(ctx, bytes.NewReader(state)); {
	case err != nil:
		return err
	case !slices.Equal(p.Nodes, recorded.Nodes):
		return fmt.Errorf("its nodes are %v, not %v", recorded.Nodes, p.Nodes)
	case !slices.Equal(p.storedNames(), recorded.storedNames()):
		return fmt.Errorf("its outputs are %v, not %v", recorded.storedNames(), p.storedNames())
	case !maps.Equal(p.Formats, recorded.Formats):
		return fmt.Errorf("its formats are %+v, not %+v", recorded.Formats, p.Formats)
	case !maps.Equal(p.MaxAhead, recorded.MaxAhead):
		return fmt.Errorf("its maxAhead is %+v, not %+v", recorded.MaxAhead, p.MaxAhead)
	}
	for _, output := range p.Outputs {
		old := recorded.Outputs[slices.Index(recorded.outputNames(), output.Name)]
		if !slices.Equal(output.Columns, old.Columns) {
			return fmt.Errorf("its %s has the columns %v, not %v", output.Name, old.Columns, output.Columns)
		}
	}
	// Load takes some changes. The bytes show those too, but another build may write others.
	if p.Program == recorded.Program && !bytes.Equal(c.empty, state) {
		return errors.New("the settings of a step differ")
	}
	return nil
}
