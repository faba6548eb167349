package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// errNobodyReads ends a run quietly once its only output is a closed pipe.
var errNobodyReads = errors.New("standard output is closed")

// output is a --print or an --out.
type output struct {
	name  string // such as "bars" or "bars.state"
	path  string
	alone bool // the run has no other effect
}

func nodeOf(stream string) string {
	node, _, _ := strings.Cut(stream, ".")
	return node
}

func (j *job) planOutputs() ([]*output, error) {
	var outputs []*output
	if j.print != "" || len(j.out) == 0 {
		outputs = append(outputs, &output{name: cmp.Or(j.print, j.pipeline.Last()), path: standardStream})
	}
	for _, flag := range j.out {
		name, path, _ := strings.Cut(flag, "=")
		if path == "" {
			return nil, fmt.Errorf("--out %s: want NODE=PATH, such as %s=rows.csv", flag, j.pipeline.Last())
		}
		outputs = append(outputs, &output{name: name, path: path})
	}
	outputs[0].alone = len(outputs) == 1 && j.save == "" && !j.strict
	return outputs, nil
}

// printer writes to standard output until that is closed, as by head.
type printer struct {
	pipeline.Writer
	alone, closed bool
}

func (p *printer) Append(b table.Batch) error {
	if p.closed {
		return nil
	}
	return p.excuseClosedPipe(p.Writer.Append(b))
}

func (p *printer) Finish() error {
	if p.closed {
		return nil
	}
	return p.excuseClosedPipe(p.Writer.Finish())
}

func (p *printer) excuseClosedPipe(err error) error {
	if !errors.Is(err, syscall.EPIPE) {
		return err
	}
	p.closed = true
	if p.alone {
		return errNobodyReads
	}
	return nil
}
