package mqtt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/connector/internal/message"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

var topics = message.Syntax{Noun: "topic", Separator: "/", Reserved: "+#"}

// Sink publishes each row as a JSON object. It needs one of Topic and TopicColumn.
type Sink struct {
	Connection
	// Topic may have {NAME}, which stands for a column's value as one level.
	Topic string
	// TopicColumn names a column that holds the whole topic.
	TopicColumn string
	// Retain makes the broker keep each topic's last message for later subscribers.
	Retain bool
}

// Check implements [pipeline.Checker].
func (s Sink) Check(schema *table.Schema) error {
	_, err := message.NewAddress(topics, schema, s.Topic, s.TopicColumn)
	return errors.Join(s.check(), err)
}

// Open implements [service.Sink].
func (s Sink) Open(ctx context.Context, target service.SinkTarget) (service.SinkWriter, error) {
	topic, err := message.NewAddress(topics, target.Schema, s.Topic, s.TopicColumn)
	if err != nil {
		return nil, err
	}
	m, err := s.connect(ctx, s.clientID(target.Job, "sink", target.Name), 0)
	if err != nil {
		return nil, err
	}
	return &publisher{client: m, topic: topic, retain: s.Retain}, nil
}

// publisher sends through the session, since Paho's Publish either waits for each
// acknowledgement or does not report a refusal.
type publisher struct {
	*client
	topic   *message.Address
	retain  bool
	pending []<-chan packets.ControlPacket
}

func (p *publisher) Position() string { return "" }

func (p *publisher) Write(ctx context.Context, id cluster.ID, b table.Batch) error {
	bodies, err := message.Bodies(id, b)
	if err != nil {
		return err
	}
	for row, body := range bodies {
		if err := p.send(ctx, &packets.Publish{Topic: p.topic.Of(b, row), Payload: body, QoS: 1, Retain: p.retain, Properties: &packets.Properties{}}); err != nil {
			return errors.Join(err, context.Cause(p.alive))
		}
		if len(p.pending) < inFlight {
			continue
		}
		if err := p.Commit(ctx, ""); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) send(ctx context.Context, packet *packets.Publish) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	answer, err := p.session.AddToSession(ctx, packet) // it waits while the broker's window is full
	if err != nil {
		return err
	}
	p.pending = append(p.pending, answer)
	defer context.AfterFunc(ctx, func() { _ = p.conn.SetWriteDeadline(time.Now()) })() // a closed connection needs none
	_, err = packet.WriteTo(p.conn)
	return err
}

// Commit waits for the broker to acknowledge all that was sent.
func (p *publisher) Commit(ctx context.Context, _ string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTime, errors.New("the broker did not acknowledge in time"))
	defer cancel()
	for _, answer := range p.pending {
		select {
		case packet := <-answer:
			ack, ok := packet.Content.(*packets.Puback)
			if !ok {
				return errors.Join(errors.New("the broker did not acknowledge"), context.Cause(p.alive))
			}
			if ack.ReasonCode >= packets.PubackUnspecifiedError {
				return fmt.Errorf("the broker refuses a message: %s", ack.Reason())
			}
		case <-p.alive.Done():
			return context.Cause(p.alive)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	p.pending = p.pending[:0]
	return nil
}

func (p *publisher) Close() error {
	p.close()
	return nil
}
