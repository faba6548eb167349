// Package servers starts real servers for tests, on 127.0.0.1. They end with the test.
package servers

import (
	"cmp"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

const (
	loopback = "127.0.0.1"
	// patience bounds every wait. Nothing waits for it unless something is wrong.
	patience = 90 * time.Second
)

// JetStream starts a NATS server that has a store.
func JetStream(t testing.TB, options server.Options) *server.Server {
	options.JetStream, options.StoreDir = true, t.TempDir()
	return NATS(t, options)
}

// NATS starts a server, on a free port unless the options name one.
func NATS(t testing.TB, options server.Options) *server.Server {
	options.Host, options.Port, options.NoSigs = loopback, cmp.Or(options.Port, server.RANDOM_PORT), true
	s, err := server.NewServer(&options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(t, s.ReadyForConnections(patience))
	return s
}

// NATSCluster returns three servers that have a leader, and their URLs.
func NATSCluster(t testing.TB) ([]*server.Server, string) {
	var listeners []net.Listener
	var routes, urls []string
	for range 3 {
		listener, err := net.Listen("tcp", loopback+":0")
		require.NoError(t, err)
		listeners, routes = append(listeners, listener), append(routes, "nats://"+listener.Addr().String())
	}
	for _, listener := range listeners {
		require.NoError(t, listener.Close())
	}
	var servers []*server.Server
	for i, listener := range listeners {
		s := JetStream(t, server.Options{
			ServerName: fmt.Sprint("n", i), Routes: server.RoutesFromStr(strings.Join(routes, ",")),
			Cluster: server.ClusterOpts{Name: "test", Host: loopback, Port: listener.Addr().(*net.TCPAddr).Port},
		})
		servers, urls = append(servers, s), append(urls, s.ClientURL())
	}
	require.Eventually(t, func() bool {
		for _, s := range servers {
			if s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) == len(servers) {
				return true
			}
		}
		return false
	}, patience, 5*time.Millisecond, "the servers have no leader")
	return servers, strings.Join(urls, ",")
}
