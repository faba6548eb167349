package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/encoding/duration"
	"github.com/weir/weir/pipeline"
)

// openTimeout is how long a command waits for JetStream at its start. Later outages
// are waited out.
const openTimeout = time.Minute

// serverFlags say how to reach NATS.
type serverFlags struct{ server, creds, nkey, ca, cert, certKey string }

func (f *serverFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "NATS `URLS`, separated by commas (default: $NATS_URL, or else "+nats.DefaultURL+")")
	flags.StringVar(&f.creds, "creds", "", "NATS credentials `FILE`")
	flags.StringVar(&f.nkey, "nkey", "", "NKey seed `FILE`")
	flags.StringVar(&f.ca, "tlsca", "", "`FILE` of the certificate authority to trust")
	flags.StringVar(&f.cert, "tlscert", "", "client certificate `FILE`")
	flags.StringVar(&f.certKey, "tlskey", "", "`FILE` of the client certificate's key")
}

func (f *serverFlags) connect(logger *slog.Logger) (*nats.Conn, error) {
	urls := cmp.Or(f.server, os.Getenv("NATS_URL"), nats.DefaultURL)
	hosts, err := hostsOf(urls)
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

// hostsOf returns the part of the URLs that may be shown. It refuses, without quoting
// them, any in which some of a password could be taken for a host and so end up in an error.
func hostsOf(urls string) (string, error) {
	var hosts []string
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || (u.User != nil) != strings.Contains(urls, "@") || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("the server must be given as nats://HOST:PORT, or several with commas between; " +
				"put any USER:PASSWORD@ or TOKEN@ in each of them, with special characters percent-encoded")
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ", "), nil
}

// open connects and opens a job. The caller closes the connection.
func (f *serverFlags) open(ctx context.Context, config cluster.Config) (*cluster.Job, *nats.Conn, error) {
	conn, err := f.connect(config.Logger)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, errors.New("JetStream did not answer in time; is it enabled, and are enough servers up?"))
	defer cancel()
	job, err := cluster.Open(ctx, conn, config)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return job, conn, nil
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
	flags.Func("max-age", "keep a new job's input and results for this `DURATION` (default: for ever)", func(text string) (err error) {
		f.config.MaxAge, err = duration.Parse(text)
		return err
	})
	f.serverFlags.addTo(cmd)
}

// openFor opens a pipeline's job. A key that the graph cannot be partitioned by is
// refused before it is recorded.
func (f *jobFlags) openFor(cmd *cobra.Command, p *pipeline.Pipeline, g *dag.Graph) (*cluster.Job, *nats.Conn, error) {
	config := f.config
	config.Name, config.Logger = cmp.Or(config.Name, jobNameOf(p.Path)), newLogger(cmd)
	if len(config.Key) > 0 {
		if err := checkPartition(g, config.Key); err != nil {
			return nil, nil, err
		}
	}
	job, conn, err := f.open(cmd.Context(), config)
	if errors.Is(err, cluster.ErrNoJob) {
		err = fmt.Errorf("%w; to create it, name the columns to partition by with --key", err)
	}
	return job, conn, err
}

func checkPartition(g *dag.Graph, key []string) error {
	if err := g.CheckPartition(key...); err != nil {
		return fmt.Errorf("the pipeline cannot run partitioned by %s: %w", strings.Join(key, ", "), err)
	}
	return nil
}

func jobNameOf(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
