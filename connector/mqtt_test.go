//go:build unix

package connector_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/servers"
)

// device publishes to Mosquitto, and has a persistent subscription to "out/#".
type device struct {
	t        *testing.T
	broker   *servers.Program
	client   *paho.Client
	received inbox
}

func newDevice(t *testing.T) *device {
	d := &device{t: t, broker: servers.Mosquitto(t)}
	d.connect()
	return d
}

func (d *device) connection() string {
	return fmt.Sprintf(`url: "mqtts://%s", user: weir, password: "${PASSWORD}", tls: {ca: %q}`, d.broker.Address(), d.broker.Cert)
}

func (d *device) connect() {
	conn, err := tls.Dial("tcp", d.broker.Address(), d.broker.Mutual(d.t))
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close() })
	d.client = paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: patience})
	d.client.AddOnPublishReceived(func(r paho.PublishReceived) (bool, error) {
		d.received.add(d.t, r.Packet.Topic, r.Packet.Payload)
		return true, nil
	})
	_, err = d.client.Connect(d.t.Context(), &paho.Connect{
		ClientID: "device", Username: servers.User, UsernameFlag: true, Password: []byte(servers.Password), PasswordFlag: true,
		Properties: &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600))},
	})
	require.NoError(d.t, err)
	_, err = d.client.Subscribe(d.t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "out/#", QoS: 1}}})
	require.NoError(d.t, err)
}

func (d *device) publish(topic string, retain bool, messages ...string) {
	for _, text := range messages {
		_, err := d.client.Publish(d.t.Context(), &paho.Publish{Topic: topic, QoS: 1, Retain: retain, Payload: []byte(text)})
		require.NoError(d.t, err)
	}
}

func TestMQTTThroughKills(t *testing.T) {
	t.Parallel()
	d := newDevice(t)
	s, numbers := newSite(t, d.connection(), `
sources:
  in: {columns: {n: LONG}, mqtt: {CONNECTION, topic: in/#}}
sinks:
  - {folder: out, every: 1ms}
  - {mqtt: {CONNECTION, topic: out/all}}
`), new(counter)
	d.publish("in/retained", true, numbers.next(1)...)
	p := s.spawn()
	s.awaitRows("out", "0")

	// A clean stop repeats nothing, though more messages wait than the broker sends at once.
	for range 2 {
		d.publish("in/a", false, numbers.next(100)...)
		p.terminate()
		d.publish("in/a", false, numbers.next(1200)...)
		p = s.spawn()
		p.awaitWork("in")
	}
	s.awaitRows("out", numbers.sent...)

	for range 4 {
		d.publish("in/a", false, numbers.next(100)...)
		p.kill()
		d.publish("in/a", false, numbers.next(300)...)
		s.spawn().killSoon()
		p = s.spawn()
	}
	d.publish("in/a", false, numbers.next(100)...)
	d.broker.Stop(syscall.SIGTERM)
	p.awaitError("in", "")
	p.post(numbers.next(1)[0])
	p.awaitError("in_mqtt", "")
	d.broker.Start()
	d.connect()
	d.publish("in/a", false, numbers.next(100)...)
	s.await(numbers.sent, func() []string { return distinct(s.rows("out")) })
	s.await(numbers.sent, func() []string { return distinct(d.received.rows()) })
	s.eventually(func(c *assert.CollectT) { assert.Len(c, d.received.rows(), len(s.rows("out"))) })
	assert.NotContains(t, s.log(), "no longer has the session")
}

func TestMQTTTopicsAndRefusals(t *testing.T) {
	t.Parallel()
	const text = `
sources:
  in: {columns: {n: LONG, topic: SYMBOL}, mqtt: {CONNECTION, topic: [in/+, old], topicColumn: topic}}
sinks:
  - {folder: out, every: 1ms}
  - {mqtt: {CONNECTION, topic: "out/{topic}"}}
  - {name: denied, mqtt: {CONNECTION, topic: denied/x}}
`
	d := newDevice(t)
	s := newSite(t, d.connection(), text)
	d.publish("in/a", true, `{"n": 1}`)
	p := s.spawn()
	s.awaitRows("out", "1,in/a")
	p.post(`[{"n": 2, "topic": "#"}, {"n": 3, "topic": "é\u0000+\uffff"}, {"n": 4}]`)
	s.await([]string{"out/in%2Fa", "out/%23", "out/é%00%2B%EF%BF%BF", "out/_"}, d.received.where)
	p.awaitError("denied", "the broker refuses a message")
	p.terminate()

	s.setPipeline(d.connection(), strings.Replace(text, ", old]", "]", 1))
	d.publish("old", false, `{"n": 5}`)
	d.publish("in/b", false, `{"n": 6}`)
	p = s.spawn()
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, s.rows("out"), "6,in/b") })
	assert.NotContains(t, s.rows("out"), "5,old")

	d.broker.Stop(syscall.SIGKILL) // it has saved nothing
	d.broker.Start()
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, s.log(), "no longer has the session") })
	p.kill()

	p = s.spawn(wrongPassword)
	p.awaitError("in", "refuses the connection")
	p.kill()
	s.setPipeline(`url: "mqtts://`+d.broker.Address()+`"`, text)
	s.spawn().awaitError("in", "unknown authority")
}
