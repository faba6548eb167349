// Package natsserver runs a lone JetStream server inside the process.
package natsserver

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

// NoPort makes a server that only connections from the same process can reach.
const NoPort = -2

// Server syncs every write to disk.
type Server struct {
	*server.Server
	lock   *flock.Flock
	failed chan error
}

// Start starts a server on a folder that no other is using. It listens on a port of
// 127.0.0.1, where 0 picks a free one, or on NoPort.
func Start(folder string, port int, logger *slog.Logger) (*Server, error) {
	if folder == "" {
		return nil, errors.New("the data folder has no name")
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("making the storage directory: %w", err)
	}
	s := &Server{lock: flock.New(filepath.Join(folder, "lock")), failed: make(chan error, 1)}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("another process is using the data in %s", folder)
	}
	options := &server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: folder, SyncAlways: true, NoSigs: true}
	options.SyncInterval = 2 * time.Second // it is also how often the space of old checkpoints is freed
	switch port {
	case 0:
		options.Port = server.RANDOM_PORT
	case NoPort:
		options.Port, options.DontListen, options.MaxPayload = 0, true, server.MAX_PAYLOAD_MAX_SIZE
	}
	var err error
	s.Server, err = server.NewServer(options)
	if err != nil {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	s.SetLogger(log{logger, s.failed}, false, false)
	for s.Start(); !s.ReadyForConnections(100 * time.Millisecond); {
		select {
		case err := <-s.failed:
			s.Close()
			return nil, err
		default:
		}
	}
	return s, nil
}

// Failed gives an error when the server cannot go on, as when its disk is full.
func (s *Server) Failed() <-chan error { return s.failed }

// Close stops the server and frees its folder.
func (s *Server) Close() {
	s.Shutdown()
	s.WaitForShutdown()
	_ = s.lock.Unlock() // it goes with the process anyway
}

// log passes on the server's troubles, and not its chatter.
type log struct {
	logger *slog.Logger
	failed chan error
}

func (l log) Fatalf(format string, v ...any) {
	select {
	case l.failed <- fmt.Errorf(format, v...):
	default:
	}
}

// Errorf is the only sign of a failed write: the stream then answers nothing more.
func (l log) Errorf(format string, v ...any) {
	l.logger.Error(fmt.Sprintf(format, v...))
	if strings.Contains(format, "critical write error") || strings.Contains(format, "will be DISABLED") {
		l.Fatalf(format, v...)
	}
}

func (l log) Warnf(format string, v ...any) { l.logger.Warn(fmt.Sprintf(format, v...)) }
func (log) Noticef(string, ...any)          {}
func (log) Debugf(string, ...any)           {}
func (log) Tracef(string, ...any)           {}
