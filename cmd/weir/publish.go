package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// publishRows is large, since each batch is split among the partitions and waited for.
const publishRows = 1 << 16

type publishFlags struct {
	jobFlags
	in        []string
	batchRows int
	end, wait bool
}

func newPublishCommand() *cobra.Command {
	var f publishFlags
	cmd := &cobra.Command{
		Use:   "publish PIPELINE",
		Short: "Send the rows of a pipeline's sources to a job",
		Long: `Send the rows of a pipeline's sources to a job: of those named with --in, or else
of all that have a file. Running it again sends the rows again.`,
		Example: `  weir publish bars.yaml --key sym --end
  tail -n +1 -f trades.csv | weir publish bars.yaml --in trades=-`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.batchRows < 1 {
				return fmt.Errorf("--batch-rows is %d, but must be at least 1", f.batchRows)
			}
			p, err := loadPipeline(args[0], f.in)
			if err != nil {
				return err
			}
			return (&publication{publishFlags: f, local: job{pipeline: p, console: newConsole(cmd, true)}}).execute(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addInFlag(cmd, &f.in)
	flags.BoolVar(&f.end, "end", false, "then end those sources for good, so that open windows and held rows come out")
	flags.BoolVar(&f.wait, "wait", false, "then wait until the workers have stored the results")
	flags.IntVar(&f.batchRows, "batch-rows", publishRows, "rows read at a time")
	f.addTo(cmd)
	return cmd
}

// publication is one weir publish.
type publication struct {
	publishFlags
	local     job // the pipeline and its open inputs; it is built but never run
	uploads   []*upload
	publisher *cluster.Publisher
}

// upload is a source whose rows are being published.
type upload struct {
	*input
	name    string
	keyed   bool // else it is a lookup's table, which every partition gets
	rows    int
	reached int64 // the last value of its first time column
}

func (p *publication) execute(cmd *cobra.Command) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	defer p.local.close()
	if err := p.prepare(ctx, cmd); err != nil {
		return err
	}
	remote, conn, err := p.openFor(cmd, p.local.pipeline, p.local.graph)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := p.partitionBy(remote.Config().Key); err != nil {
		return err
	}
	p.publisher = remote.Publisher()
	for _, feeds := range p.local.planFeeds() {
		if err = p.sendAll(ctx, stop, feeds); err != nil {
			break
		}
	}
	for _, u := range p.uploads {
		p.local.console.warnf("%s: %d rows published", u.name, u.rows)
	}
	if err != nil || !p.wait {
		return err
	}
	return p.publisher.Wait(ctx)
}

// prepare opens the inputs and builds the graph.
func (p *publication) prepare(ctx context.Context, cmd *cobra.Command) (err error) {
	sources := p.local.pipeline.Sources
	for i := range sources {
		s := &sources[i]
		if !p.selects(*s) {
			continue
		}
		s.Options.BatchRows = p.batchRows
		in, err := openSource(ctx, s, cmd.InOrStdin(), p.local.console)
		if err != nil {
			return err
		}
		in.reject = func(reason string) error { return p.publisher.Reject(ctx, s.Name, reason) }
		p.local.inputs, p.uploads = append(p.local.inputs, in), append(p.uploads, &upload{input: in, name: s.Name, reached: math.MinInt64})
	}
	if len(p.uploads) == 0 {
		return fmt.Errorf("no source has a file; use --in %s=PATH", sources[0].Name)
	}
	if err := inferColumns(cmd, p.local.pipeline); err != nil {
		return err
	}
	p.local.graph, err = p.local.pipeline.Build(dag.Config{})
	return err
}

func (p *publication) partitionBy(key []string) error {
	if err := checkPartition(p.local.graph, key); err != nil {
		return err
	}
	for _, u := range p.uploads {
		n, err := p.local.graph.Node(u.name)
		if err != nil {
			return err
		}
		_, _, err = n.Schema().FindAll(key)
		u.source, u.keyed = n.Source(), err == nil
	}
	return nil
}

func (f *publishFlags) selects(s pipeline.Source) bool {
	if len(f.in) == 0 {
		return s.File != ""
	}
	return slices.ContainsFunc(f.in, func(flag string) bool { return strings.HasPrefix(flag, s.Name+"=") })
}

// sendAll sends pipes as their rows come, and files by turns. After a failure, stop
// ends the wait for the pipes.
func (p *publication) sendAll(ctx context.Context, stop func(), feeds []dag.Feed) error {
	sending, failed := errgroup.WithContext(ctx)
	var files []*upload
	for _, feed := range feeds {
		u := p.uploads[slices.IndexFunc(p.uploads, func(u *upload) bool { return u.source == feed.Source })]
		if u.live {
			sending.Go(func() error { return p.sendByTurns(ctx, []*upload{u}) })
		} else {
			files = append(files, u)
		}
	}
	sending.Go(func() error { return p.sendByTurns(ctx, files) })
	context.AfterFunc(failed, func() {
		if !errors.Is(context.Cause(failed), context.Canceled) {
			stop()
		}
	})
	return sending.Wait()
}

// sendByTurns always reads the source that is furthest behind, so that a merge or a
// join has little to hold.
func (p *publication) sendByTurns(ctx context.Context, uploads []*upload) error {
	for len(uploads) > 0 {
		u := slices.MinFunc(uploads, func(a, b *upload) int { return cmp.Or(cmp.Compare(a.reached, b.reached), cmp.Compare(a.rows, b.rows)) })
		err := u.sendBatch(ctx, p.publisher)
		if errors.Is(err, io.EOF) {
			uploads, err = slices.DeleteFunc(uploads, func(other *upload) bool { return other == u }), nil
			if p.end {
				err = p.publisher.End(ctx, u.name)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", u.name, err)
		}
	}
	return nil
}

func (u *upload) sendBatch(ctx context.Context, publisher *cluster.Publisher) error {
	b, err := u.reader.Read()
	if err != nil || b.Len() == 0 {
		return err
	}
	if at := slices.Index(b.Schema().Types(), column.Timestamp); at >= 0 && !b.Columns()[at].IsNull(b.Len()-1) {
		u.reached = b.Columns()[at].Longs()[b.Len()-1]
	}
	send := publisher.Broadcast
	if u.keyed {
		send = publisher.Publish
	}
	if err = send(ctx, u.name, b); err == nil {
		u.rows += b.Len()
	}
	return err
}
