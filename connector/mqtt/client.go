// Package mqtt is a source and a sink for MQTT 5 brokers, for a service to run. Both use QoS 1.
//
// The source has a persistent session, and acknowledges a message only once it is durable.
// So none is lost, and one that the broker sends again after a crash counts again. The sink
// sends each row at least once.
package mqtt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/connector/internal/setting"
)

const (
	// answerTime is how long the broker may take before a connector counts as failing.
	answerTime       = 20 * time.Second
	keepAliveSeconds = 15
	// inFlight is the most messages that await their acknowledgement, either way.
	inFlight = 1000
)

// Connection says how to reach a broker.
type Connection struct {
	// URL is mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS.
	URL            string
	User, Password string
	// ClientID names the session. The default is one of its own for each source and sink of each job.
	ClientID string `pipeline:"clientId"`
	// TLS, if set, encrypts the connection whatever the URL's scheme.
	TLS *connector.TLS
}

func (c Connection) check() error {
	if c.URL == "" {
		return errors.New("it needs a url")
	}
	return nil
}

// clientID has at most the 23 letters and digits that every broker must accept, unless it is given.
func (c Connection) clientID(job, role, name string) string {
	sum := sha256.Sum256([]byte(job + " " + role + " " + name))
	return cmp.Or(c.ClientID, fmt.Sprintf("weir%x", sum[:9]))
}

func (c Connection) dial(ctx context.Context) (net.Conn, error) {
	u, err := url.Parse(c.URL)
	ports := map[string]string{"mqtt": "1883", "tcp": "1883", "mqtts": "8883", "ssl": "8883"}
	if err != nil || ports[u.Scheme] == "" || u.Hostname() == "" || strings.Contains(c.URL, "@") {
		return nil, errors.New("url must be mqtt://HOST:PORT or mqtts://HOST:PORT, with any login in user and password")
	}
	if ports[u.Scheme] == "8883" {
		c.TLS = cmp.Or(c.TLS, &connector.TLS{})
	}
	encryption, err := c.TLS.Load()
	if err != nil {
		return nil, err
	}
	if encryption == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports["mqtt"])))
	}
	return (&tls.Dialer{Config: encryption}).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports["mqtts"])))
}

// client is one connection. It does not reconnect: the service starts the connector again.
type client struct {
	*paho.Client
	conn    net.Conn
	session *state.State
	accept  *paho.Connack
	// alive ends with the connection, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc
	// received has the messages that are yet to be acknowledged, in order.
	received chan *paho.Publish
}

// heldAcks keeps Paho from acknowledging what it receives. Its own manual mode sends
// acknowledgements on a timer, and drops those that are due when it disconnects.
type heldAcks struct{ *state.State }

func (heldAcks) Ack(*packets.Publish) error { return nil }

// connect logs in. A session that is to be kept for no time starts clean.
func (c Connection) connect(ctx context.Context, id string, keepSession time.Duration) (*client, error) {
	if err := setting.Expand(&c.URL, &c.User, &c.Password, &id); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	m := &client{conn: packets.NewThreadSafeConn(conn), session: state.NewInMemory(), received: make(chan *paho.Publish, inFlight)}
	m.alive, m.end = context.WithCancelCause(context.Background())
	m.Client = paho.NewClient(paho.ClientConfig{
		Conn: m.conn, Session: heldAcks{m.session}, PacketTimeout: answerTime,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){m.receive},
		OnClientError:     func(err error) { m.end(fmt.Errorf("the connection to the broker is lost: %w", err)) },
		OnServerDisconnect: func(d *paho.Disconnect) {
			m.end(fmt.Errorf("the broker has disconnected: %s", d.Packet().Reason()))
		},
	})
	m.accept, err = m.Connect(ctx, &paho.Connect{
		ClientID: id, KeepAlive: keepAliveSeconds, CleanStart: keepSession == 0,
		Username: c.User, UsernameFlag: c.User != "", Password: []byte(c.Password), PasswordFlag: c.Password != "",
		Properties: &paho.ConnectProperties{
			SessionExpiryInterval: new(uint32((keepSession + time.Second - 1) / time.Second)), ReceiveMaximum: new(uint16(inFlight)), RequestProblemInfo: true,
		},
	})
	if err == nil {
		return m, nil
	}
	m.end(err)
	if m.accept != nil && m.accept.ReasonCode != 0 {
		return nil, fmt.Errorf("the broker at %s refuses the connection: %s", conn.RemoteAddr(), (&packets.Connack{ReasonCode: m.accept.ReasonCode}).Reason())
	}
	return nil, fmt.Errorf("connecting to %s by MQTT 5: %w", conn.RemoteAddr(), err)
}

func (m *client) receive(r paho.PublishReceived) (bool, error) {
	select {
	case m.received <- r.Packet:
	case <-m.alive.Done():
	case <-m.Done():
	}
	return true, nil
}

// close lets the broker hang up first, so that it reads the last acknowledgements.
func (m *client) close() {
	m.end(net.ErrClosed)
	_ = m.conn.SetDeadline(time.Now().Add(2 * time.Second)) // if it fails, the connection is closed already
	_, _ = new(paho.Disconnect).Packet().WriteTo(m.conn)    // likewise
	<-m.Done()
	_ = m.session.Close() // it is only memory
}
