// Package nats is a source and a sink for plain NATS subjects, for a service to run.
//
// Plain NATS stores nothing. The source gets what is published while it is connected, and
// can answer a request once it is durable. The sink hands each row to the server at least once.
package nats

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/internal/natsurl"
)

// answerTime is how long the server may take before a connector counts as failing.
const answerTime = 20 * time.Second

// Connection says how to reach NATS. It need not be the job's own.
type Connection struct {
	// URL is nats://HOST:PORT, or several with commas between.
	URL string
	// User and Password, or Token, log in.
	User, Password, Token string
	// Creds and NKey are the paths of a credentials file and of an NKey seed.
	Creds string `pipeline:",path"`
	NKey  string `pipeline:"nkey,path"`
	// TLS, if set, requires encryption.
	TLS *connector.TLS
}

func (c Connection) check() error {
	if c.URL == "" {
		return errors.New("it needs a url")
	}
	return nil
}

func (c Connection) connect(options ...nats.Option) (*nats.Conn, error) {
	if err := setting.Expand(&c.URL, &c.User, &c.Password, &c.Token); err != nil {
		return nil, err
	}
	hosts, err := natsurl.Hosts(c.URL)
	if err != nil {
		return nil, err
	}
	options = append(options, nats.Name("weir"), nats.PingInterval(5*time.Second), nats.UserInfo(c.User, c.Password), nats.Token(c.Token),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // the default one prints what the connectors return
	if c.Creds != "" {
		options = append(options, nats.UserCredentials(c.Creds))
	}
	if c.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(c.NKey)
		if err != nil {
			return nil, fmt.Errorf("nkey: %w", err)
		}
		options = append(options, option)
	}
	encryption, err := c.TLS.Load()
	if err != nil {
		return nil, err
	}
	if encryption != nil {
		options = append(options, nats.Secure(encryption))
	}
	conn, err := nats.Connect(c.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", hosts, err)
	}
	return conn, nil
}

func checkLevels(subject string) error {
	if strings.Contains("."+subject+".", "..") || strings.ContainsAny(subject, " \t\r\n") {
		return fmt.Errorf("subject: %q has an empty token or a space", subject)
	}
	return nil
}
