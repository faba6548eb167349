// Package kafka is a source and a sink for Apache Kafka, for a service to run.
//
// The source applies each committed record once, through any crash. The sink sends each row
// at least once, under its row key, and a tombstone for a DELETE.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/internal/setting"
)

// answerTime is how long the brokers may take before a connector counts as failing.
const answerTime = 20 * time.Second

// Connection says how to reach a Kafka cluster.
type Connection struct {
	// Brokers are some of its HOST:PORT addresses. One entry may hold several, with commas between.
	Brokers []string
	// User and Password, if set, log in by SASL.
	User, Password string
	// Mechanism is plain (the default), scram-sha-256 or scram-sha-512.
	Mechanism string
	// TLS, if set, encrypts the connections.
	TLS *connector.TLS
}

func (c Connection) check() error {
	switch {
	case len(c.Brokers) == 0:
		return errors.New("it needs brokers")
	case c.User == "" && (c.Password != "" || c.Mechanism != ""):
		return errors.New("password and mechanism need a user")
	}
	_, err := c.login()
	return err
}

func (c Connection) login() (sasl.Mechanism, error) {
	switch strings.ToLower(cmp.Or(c.Mechanism, "plain")) {
	case "plain":
		return plain.Auth{User: c.User, Pass: c.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("mechanism is %q, but must be plain, scram-sha-256 or scram-sha-512", c.Mechanism)
}

// connect returns a client that a broker has answered.
func (c Connection) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	brokers := strings.Join(c.Brokers, ",")
	if err := setting.Expand(&brokers, &c.User, &c.Password); err != nil {
		return nil, err
	}
	seeds := strings.FieldsFunc(brokers, func(r rune) bool { return r == ',' || r == ' ' })
	if len(seeds) == 0 || slices.ContainsFunc(seeds, func(seed string) bool { return strings.ContainsAny(seed, "@/") }) {
		return nil, errors.New("brokers must be HOST:PORT addresses, with no scheme or login")
	}
	options = append(options, kgo.SeedBrokers(seeds...), kgo.ClientID("weir"), kgo.RequestRetries(2), kgo.MetadataMinAge(time.Second), kgo.DisableClientMetrics())
	encryption, err := c.TLS.Load()
	if err != nil {
		return nil, err
	}
	if encryption != nil {
		options = append(options, kgo.DialTLSConfig(encryption))
	}
	if c.User != "" {
		mechanism, err := c.login()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("connecting to %s: %w", strings.Join(seeds, ", "), err)
	}
	return client, nil
}
