package cluster

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

// proxy is a link to a server that can be slow, or lose what the server sends.
type proxy struct {
	url         string
	rate        int          // bytes a second from the server, or 0 for no limit
	deaf        atomic.Bool  // what the server sends is dropped
	down        atomic.Bool  // connections are refused
	received    atomic.Int64 // bytes from the server
	connections atomic.Int64

	mu   sync.Mutex
	open []net.Conn
}

func startProxy(t *testing.T, s *server.Server, rate int) *proxy {
	listener, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	p := &proxy{url: "nats://" + listener.Addr().String(), rate: rate}
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", s.Addr().String())
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.open = append(p.open, client, upstream)
			p.mu.Unlock()
			if p.down.Load() {
				p.cut()
				continue
			}
			p.connections.Add(1)
			go io.Copy(upstream, client) //nolint:errcheck // it ends with the connection
			go p.relay(client, upstream)
		}
	}()
	return p
}

func (p *proxy) relay(client, upstream net.Conn) {
	defer client.Close() //nolint:errcheck // nothing is left to say
	buffer := make([]byte, 32<<10)
	for {
		n, err := upstream.Read(buffer)
		if err != nil {
			return
		}
		p.received.Add(int64(n))
		if p.rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(p.rate))
		}
		if !p.deaf.Load() {
			_, _ = client.Write(buffer[:n])
		}
	}
}

// cut closes the connections, and refuses new ones until down is cleared.
func (p *proxy) cut() {
	p.down.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		_ = conn.Close()
	}
	p.open = nil
}

// logText collects what is logged.
type logText struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logText) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }
