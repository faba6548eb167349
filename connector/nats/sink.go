package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/connector/internal/message"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

var subjects = message.Syntax{Noun: "subject", Separator: ".", Reserved: "*> "}

// Sink publishes each row as a JSON object. It needs one of Subject and SubjectColumn.
type Sink struct {
	Connection
	// Subject may have {NAME}, which stands for a column's value as one token.
	Subject string
	// SubjectColumn names a column that holds the whole subject.
	SubjectColumn string
}

// Check implements [pipeline.Checker].
func (s Sink) Check(schema *table.Schema) error {
	_, err := message.NewAddress(subjects, schema, s.Subject, s.SubjectColumn)
	if err == nil && s.Subject != "" {
		err = checkLevels(s.Subject)
	}
	return errors.Join(s.check(), err)
}

// Open implements [service.Sink].
func (s Sink) Open(_ context.Context, target service.SinkTarget) (service.SinkWriter, error) {
	subject, err := message.NewAddress(subjects, target.Schema, s.Subject, s.SubjectColumn)
	if err != nil {
		return nil, err
	}
	// After a silent reconnection, a flush would vouch for messages that the old connection lost.
	conn, err := s.connect(nats.NoReconnect(), nats.FlusherTimeout(answerTime))
	if err != nil {
		return nil, err
	}
	return &publisher{conn, subject}, nil
}

type publisher struct {
	conn    *nats.Conn
	subject *message.Address
}

func (p *publisher) Position() string { return "" }

func (p *publisher) Write(_ context.Context, id cluster.ID, b table.Batch) error {
	bodies, err := message.Bodies(id, b)
	if err != nil {
		return err
	}
	for row, body := range bodies {
		if err := p.conn.Publish(p.subject.Of(b, row), body); err != nil {
			return fmt.Errorf("publishing row %d: %w", id.Row+int64(row), err)
		}
	}
	return nil
}

// Commit waits until the server has read all that was sent. A refusal comes before that.
func (p *publisher) Commit(ctx context.Context, _ string) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if err := p.conn.FlushWithContext(ctx); err != nil {
		return err
	}
	return p.conn.LastError()
}

func (p *publisher) Close() error {
	p.conn.Close()
	return nil
}
