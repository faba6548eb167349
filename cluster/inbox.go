package cluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// inbox turns a partition's messages into appends to its graph.
type inbox struct {
	partition int
	prefix    string // of subjects, before the source's name
	router    router
	sources   map[string]inlet
}

type inlet struct {
	*dag.Source
	decoder *tableio.Decoder
	keyed   bool // false if every partition gets all rows
}

func newInbox(j *Job, partition int, g *dag.Graph, formats map[string]tableio.Options) (*inbox, error) {
	in := &inbox{partition, j.subject(input, partition, ""), router{settings: j.settings}, map[string]inlet{}}
	for _, n := range g.Nodes() {
		if n.Source() == nil {
			continue
		}
		options := formats[n.Name()]
		options.Schema, options.Name = n.Schema(), n.Name()
		decoder, err := tableio.NewDecoder(options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name(), err)
		}
		_, _, err = n.Schema().FindAll(j.settings.Key)
		in.sources[n.Name()] = inlet{n.Source(), decoder, err == nil}
	}
	for name := range formats {
		if _, err := in.source(name); err != nil {
			return nil, fmt.Errorf("formats: %w", err)
		}
	}
	return in, nil
}

func (in *inbox) source(name string) (inlet, error) {
	if source, ok := in.sources[name]; ok {
		return source, nil
	}
	return inlet{}, suggest.Missing("source", name, slices.Sorted(maps.Keys(in.sources)))
}

// deliver applies a message whole. If it fails and the run goes on, nothing has changed.
func (in *inbox) deliver(ctx context.Context, m natslog.Entry) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, in.prefix), ".")
	source, err := in.source(name)
	if err != nil {
		return err
	}
	switch signal := m.Header.Get(signalHeader); signal {
	case "":
		b, err := source.decoder.Decode(m.Data)
		if err == nil && source.keyed {
			err = in.checkPlace(b)
		}
		if err != nil {
			return err
		}
		return source.Append(ctx, b)
	case signalAdvance:
		var w watermark
		if err := json.Unmarshal(m.Data, &w); err != nil {
			return fmt.Errorf("watermark: %w", err)
		}
		return source.Advance(ctx, w.Column, w.Time)
	case signalIdle:
		return source.Idle(ctx)
	case signalEnd:
		return source.End(ctx)
	case signalReject:
		return source.Reject(ctx, strings.ToValidUTF8(string(m.Data), "?"))
	default:
		return suggest.Missing("signal", signal, []string{signalAdvance, signalIdle, signalEnd, signalReject})
	}
}

// checkPlace keeps a producer with a wrong hash from splitting a key's state in two.
func (in *inbox) checkPlace(b table.Batch) error {
	partitions, err := in.router.route(b)
	for row, partition := range partitions {
		if int(partition) != in.partition {
			return fmt.Errorf("by its key %v, row %d belongs in partition %d, not %d", in.router.Key, row+1, partition, in.partition)
		}
	}
	return err
}

// malformed returns the row of the output Malformed for a message.
func malformed(m natslog.Entry, reason error) (table.Batch, error) {
	text := string(m.Data)
	if !utf8.ValidString(text) {
		text = "base64:" + base64.StdEncoding.EncodeToString(m.Data)
	}
	row := table.NewBuilder(table.MustSchema(malformedColumns))
	if err := row.AppendRow(int64(m.Sequence), strings.ToValidUTF8(m.Subject, "?"), strings.ToValidUTF8(reason.Error(), "?"), text); err != nil {
		return table.Batch{}, err
	}
	return row.Batch()
}
