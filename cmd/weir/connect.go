package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/natsurl"
)

// openTimeout is how long a command that only looks waits for JetStream.
const openTimeout = time.Minute

// serverFlags say how to reach NATS.
type serverFlags struct{ server, domain, creds, nkey, ca, cert, certKey string }

func (f *serverFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "NATS `URLS`, separated by commas (default: $NATS_URL, or else "+nats.DefaultURL+")")
	flags.StringVar(&f.domain, "domain", "", "the JetStream `DOMAIN`, if it is behind a leaf node")
	flags.StringVar(&f.creds, "creds", "", "NATS credentials `FILE`")
	flags.StringVar(&f.nkey, "nkey", "", "NKey seed `FILE`")
	flags.StringVar(&f.ca, "tlsca", "", "`FILE` of the certificate authority to trust")
	flags.StringVar(&f.cert, "tlscert", "", "client certificate `FILE`")
	flags.StringVar(&f.certKey, "tlskey", "", "`FILE` of the client certificate's key")
}

func (f *serverFlags) connect(logger *slog.Logger) (*nats.Conn, error) {
	urls := cmp.Or(f.server, os.Getenv("NATS_URL"), nats.DefaultURL)
	hosts, err := natsurl.Hosts(urls)
	if err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("weir"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(5 * time.Second), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { logger.Warn("weir: disconnected from NATS", "error", err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { logger.Info("weir: reconnected to NATS", "address", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("weir: NATS reports an error", "error", err)
		}),
	}
	if f.creds != "" {
		options = append(options, nats.UserCredentials(f.creds))
	}
	if f.nkey != "" {
		option, err := nats.NkeyOptionFromSeed(f.nkey)
		if err != nil {
			return nil, fmt.Errorf("--nkey: %w", err)
		}
		options = append(options, option)
	}
	if f.ca != "" {
		options = append(options, nats.RootCAs(f.ca))
	}
	if (f.cert == "") != (f.certKey == "") {
		return nil, errors.New("--tlscert and --tlskey go together")
	}
	if f.cert != "" {
		options = append(options, nats.ClientCert(f.cert, f.certKey))
	}
	conn, err := nats.Connect(urls, options...)
	if errors.Is(err, nats.ErrNoServers) {
		return nil, fmt.Errorf("no NATS server answers at %s; start one with weir server, or name one with --server", hosts)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", hosts, err)
	}
	return conn, nil
}

// withConn connects, and calls use with a context that ends if JetStream does not answer.
func (f *serverFlags) withConn(cmd *cobra.Command, use func(ctx context.Context, conn *nats.Conn) error) error {
	conn, err := f.connect(newLogger(cmd))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), openTimeout, errors.New("JetStream did not answer in time; is it enabled, and are enough servers up?"))
	defer cancel()
	return withHint(use(ctx, conn))
}

// existing describes a job by its name, or by the pipeline file that it is named after.
func (f *serverFlags) existing(cmd *cobra.Command, name string) cluster.Config {
	return cluster.Config{Name: strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), Domain: f.domain, Logger: newLogger(cmd)}
}

// jobFlags are those of the commands that can create a job.
type jobFlags struct {
	serverFlags
	config cluster.Config
}

func (f *jobFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.config.Name, "job", "", "the job's `NAME` (default: the pipeline file's, without its extension)")
	flags.StringSliceVar(&f.config.Key, "key", nil, "partition by these `COLUMNS`; needed only to create the job")
	flags.IntVar(&f.config.Partitions, "partitions", 0, "partitions of a new job (default 8)")
	flags.IntVar(&f.config.Replicas, "replicas", 0, "copies of a new job's logs (default 3, or 1 on a lone server)")
	addDurationFlag(cmd, &f.config.MaxAge, "max-age", "keep a new job's input and results for this `DURATION` (default: for ever)")
	f.serverFlags.addTo(cmd)
}

func (f *jobFlags) job(cmd *cobra.Command) cluster.Config {
	config := f.config
	config.Domain, config.Logger = f.domain, newLogger(cmd)
	return config
}

// addDurationFlag adds a flag that is spelled as durations are in a pipeline file.
func addDurationFlag(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*d, err = cell.ParseDuration(text)
		if err == nil && *d < 0 {
			return errors.New("it must not be negative")
		}
		return err
	})
}

func addAcceptGapFlag(cmd *cobra.Command, accept *bool) {
	cmd.Flags().BoolVar(accept, "accept-gap", false, "go on past rows that were removed before they were read")
}

// withHint adds the flag or the command that deals with an error.
func withHint(err error) error {
	switch {
	case errors.Is(err, cluster.ErrGap):
		return fmt.Errorf("%w; to go on without them, use --accept-gap", err)
	case errors.Is(err, cluster.ErrOtherGraph):
		return fmt.Errorf("%w\nto change the job's pipeline, use weir job upgrade", err)
	}
	return err
}

// withCreationHint is withHint for the commands that can create a job.
func withCreationHint(err error) error {
	if errors.Is(err, cluster.ErrNoJob) {
		return fmt.Errorf("%w; to create it, name the columns to partition by with --key, or use --partitions 1", err)
	}
	return withHint(err)
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
