package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"
)

const loopback = "127.0.0.1"

func newServerCommand() *cobra.Command {
	var data string
	var port uint16
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a NATS server on " + loopback + ", to try publish, worker and tail",
		Long: `Run a NATS server on ` + loopback + `, to try publish, worker and tail.
It has no replicas and asks for no password. It syncs every write to disk.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := startServer(data, int(port), newLogger(cmd))
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), s.ClientURL())
			newConsole(cmd, true).warnf("serving, with data in %s; Ctrl-C stops", data)
			<-cmd.Context().Done()
			s.Shutdown()
			s.WaitForShutdown()
			return nil
		},
	}
	cmd.Flags().StringVar(&data, "data", "weir-data", "keep the data in `FOLDER`")
	cmd.Flags().Uint16Var(&port, "port", server.DEFAULT_PORT, "listen on `PORT`; 0 picks a free one")
	return cmd
}

func startServer(data string, port int, logger *slog.Logger) (*server.Server, error) {
	if data == "" {
		return nil, errors.New("--data must name a folder")
	}
	// The server opens its data before its port, so a second one must not get that far.
	probe, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; is a server running already? --port picks another", err)
	}
	port = probe.Addr().(*net.TCPAddr).Port
	if err := probe.Close(); err != nil {
		return nil, err
	}
	s, err := server.NewServer(&server.Options{Host: loopback, Port: port, JetStream: true, StoreDir: data, SyncAlways: true, NoSigs: true})
	if err != nil {
		return nil, err
	}
	log := serverLog{logger, make(chan error, 1)}
	s.SetLogger(log, false, false)
	for s.Start(); !s.ReadyForConnections(100 * time.Millisecond); {
		select {
		case err := <-log.fatal:
			s.Shutdown()
			return nil, err
		default:
		}
	}
	return s, nil
}

// serverLog passes on the server's troubles, and not its chatter.
type serverLog struct {
	logger *slog.Logger
	fatal  chan error
}

func (l serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l serverLog) Errorf(format string, v ...any) { l.logger.Error(fmt.Sprintf(format, v...)) }
func (l serverLog) Warnf(format string, v ...any)  { l.logger.Warn(fmt.Sprintf(format, v...)) }
func (serverLog) Noticef(string, ...any)           {}
func (serverLog) Debugf(string, ...any)            {}
func (serverLog) Tracef(string, ...any)            {}
