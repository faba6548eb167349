package main

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/natsserver"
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
			s, err := natsserver.Start(data, int(port), newLogger(cmd))
			if err != nil && strings.Contains(err.Error(), "listen") {
				return fmt.Errorf("%w; is a server running already? --port picks another", err)
			}
			if err != nil {
				return err
			}
			defer s.Close()
			fmt.Fprintln(cmd.OutOrStdout(), s.ClientURL())
			newConsole(cmd, true).warnf("serving, with data in %s; Ctrl-C stops", data)
			select {
			case err := <-s.Failed():
				return err
			case <-cmd.Context().Done():
				return nil
			}
		},
	}
	cmd.Flags().StringVar(&data, "data", "weir-data", "keep the data in `FOLDER`")
	cmd.Flags().Uint16Var(&port, "port", nats.DefaultPort, "listen on `PORT`; 0 picks a free one")
	return cmd
}
