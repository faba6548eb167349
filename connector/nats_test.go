//go:build unix

package connector_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/servers"
)

// bus is a NATS server without JetStream, and a client that subscribes to "out.>".
type bus struct {
	t           *testing.T
	certificate servers.Certificate
	port        int
	server      *server.Server
	conn        *nats.Conn
	received    inbox
}

func newBus(t *testing.T) *bus {
	b := &bus{t: t, certificate: servers.NewCertificate(t, t.TempDir())}
	b.start()
	return b
}

func (b *bus) start() {
	denied := &server.SubjectPermission{Deny: []string{"denied"}}
	b.server = servers.NATS(b.t, server.Options{
		Port: b.port, TLSConfig: b.certificate.Mutual(b.t), TLSVerify: true, TLSTimeout: patience.Seconds(),
		Users: []*server.User{{Username: servers.User, Password: servers.Password, Permissions: &server.Permissions{Publish: denied, Subscribe: denied}}},
	})
	b.port = b.server.Addr().(*net.TCPAddr).Port
	var err error
	b.conn, err = nats.Connect(b.server.ClientURL(), nats.Secure(b.certificate.Mutual(b.t)), nats.UserInfo(servers.User, servers.Password), nats.NoReconnect(), nats.Timeout(patience))
	require.NoError(b.t, err)
	b.t.Cleanup(b.conn.Close)
	_, err = b.conn.Subscribe("out.>", func(m *nats.Msg) { b.received.add(b.t, m.Subject, m.Data) })
	require.NoError(b.t, err)
	require.NoError(b.t, b.conn.Flush())
}

func (b *bus) connection() string {
	return fmt.Sprintf(`url: "127.0.0.1:%d", user: weir, password: "${PASSWORD}", tls: {ca: %q, cert: %[2]q, key: %q}`, b.port, b.certificate.Cert, b.certificate.Key)
}

// request sends each message until it is answered.
func (b *bus) request(subject string, messages ...string) {
	for _, text := range messages {
		for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
			_, err := b.conn.Request(subject, []byte(text), patience)
			if err == nil {
				break
			}
			require.True(b.t, time.Now().Before(deadline), err)
		}
	}
}

func TestNATSThroughKills(t *testing.T) {
	t.Parallel()
	b := newBus(t)
	s, numbers := newSite(t, b.connection(), `
sources:
  in: {columns: {n: LONG}, nats: {CONNECTION, subject: in, reply: true}}
sinks:
  - {folder: out, every: 1ms}
  - {nats: {CONNECTION, subject: out.all}}
`), new(counter)
	for range 4 {
		p := s.spawn()
		b.request("in", numbers.next(20)...)
		p.kill() // the moment that it has answered
		s.eventually(func(c *assert.CollectT) { assert.False(c, b.server.GlobalAccount().SubscriptionInterest("in")) })
	}
	p := s.spawn()
	s.await(numbers.sent, b.received.rows)

	b.server.Shutdown()
	b.server.WaitForShutdown()
	p.awaitError("in", "")
	p.post(numbers.next(1)[0])
	p.awaitError("in_nats", "")
	p.kill() // or it might publish before the test has subscribed again
	b.start()
	s.spawn()
	b.request("in", numbers.next(1)...)
	s.await(numbers.sent, b.received.rows)

	b.server.Shutdown()
	b.server.WaitForShutdown()
	b.start()
	b.request("in", numbers.next(1)...)
	for _, text := range numbers.next(3000) {
		require.NoError(t, b.conn.Publish("in", []byte(text)))
	}
	s.awaitRows("out", numbers.sent...)
	s.await(numbers.sent, b.received.rows)
}

func TestNATSSubjectsAndRefusals(t *testing.T) {
	t.Parallel()
	b := newBus(t)
	s := newSite(t, b.connection(), `
sources:
  in: {columns: {n: LONG, subject: SYMBOL}, nats: {CONNECTION, subject: in.*, subjectColumn: subject, reply: true}}
  secret: {columns: {n: LONG}, nats: {CONNECTION, subject: denied}}
sinks:
  - {from: in, nats: {CONNECTION, subject: "out.{subject}"}}
  - {from: in, name: denied, nats: {CONNECTION, subject: denied}}
`)
	p := s.spawn()
	b.request("in.a", `{"n": 1}`)
	p.post(`[{"n": 2, "subject": ">"}, {"n": 3, "subject": "a b\r\n"}]`)
	s.await([]string{"out.in%2Ea", "out.%3E", "out.a%20b%0D%0A"}, b.received.where)
	p.awaitError("denied", "Permissions Violation")
	p.awaitError("secret", "Permissions Violation")
	p.kill()
	s.spawn(wrongPassword).awaitError("in", "Authorization Violation")
}
