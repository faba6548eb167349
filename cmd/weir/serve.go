package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/service"
)

const tokenVariable = "WEIR_TOKEN"

type serveFlags struct {
	serviceFlags
	in                       []string
	data, listen             string
	tokenFile, cert, certKey string
	maxBody, maxBacklog      byteSize
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve PIPELINE",
		Short: "Run a pipeline as a durable service, with a live page",
		Long: `Run a pipeline as a durable service: post rows to /sources/NAME, and watch the page at /.
The first start and a restart are the same command. SIGTERM saves and exits with 0, and
a kill loses no row that was acknowledged.`,
		Example: `  weir serve bars.yaml --data state --listen 127.0.0.1:8080
  weir serve bars.yaml --server nats://127.0.0.1:4222 --key sym`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return withCreationHint(f.serve(cmd, args[0])) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.data, "data", "", "keep the state in `FOLDER` (default: weir-state, unless --server is given)")
	flags.StringVar(&f.listen, "listen", "8080", "serve at `[HOST:]PORT`; any host but loopback needs a token")
	flags.StringVar(&f.tokenFile, "token-file", "", "require the token in `FILE` (default: that in $"+tokenVariable+", if any)")
	flags.StringSliceVar(&f.service.HTTP.Hosts, "allow-host", nil, "also answer to these host `NAMES`, such as a proxy's")
	flags.StringVar(&f.cert, "https-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&f.certKey, "https-key", "", "`FILE` of that certificate's key")
	flags.Var(&f.maxBody, "max-body", "the most `SIZE` of a post (default 32MiB)")
	flags.Var(&f.maxBacklog, "max-backlog", "answer 429 while more than `SIZE` of input waits to be applied (default 64MiB)")
	addInFlag(cmd, &f.in)
	flags.BoolVar(&f.service.SkipFiles, "skip-files", false, "do not read the sources' files at the first start")
	addUpgradeFlags(cmd, &f.service.Upgrade)
	flags.BoolVar(&f.service.TrimResults, "trim-results", false, "with --server, remove the results that all sinks have taken")
	f.addTo(cmd)
	flags.Lookup("server").Usage = "run on the NATS at `URLS`, separated by commas, and not in a data folder; \"\" means $NATS_URL"
	flags.Lookup("partitions").Usage = "partitions of a new job (default 8 with --key, else 1)"
	return cmd
}

func addUpgradeFlags(cmd *cobra.Command, upgrade *cluster.Upgrade) {
	cmd.Flags().StringSliceVar(&upgrade.Rebuild, "rebuild", nil, "refill these `NODES` of a changed pipeline from the input that is kept")
	cmd.Flags().StringSliceVar(&upgrade.StartEmpty, "start-empty", nil, "start these `NODES` of a changed pipeline without their state")
}

// withMismatchHint says how to go on with a pipeline that cannot take the old one's state.
func withMismatchHint(err error, given cluster.Upgrade) error {
	mismatch, ok := errors.AsType[*dag.MismatchError](err)
	if !ok {
		return err
	}
	and := func(nodes []string) string { return strings.Join(slices.Concat(nodes, mismatch.Nodes), ",") }
	return fmt.Errorf("%w\nto refill that state, if the input was kept (see --keep-input), use --rebuild %s; to go on without it, --start-empty %s", err, and(given.Rebuild), and(given.StartEmpty))
}

func (f *serveFlags) serve(cmd *cobra.Command, path string) error {
	p, err := loadPipeline(path, f.in)
	if err != nil {
		return err
	}
	config := f.serviceConfig(cmd)
	config.MaxBacklog = int64(f.maxBacklog)
	if err := f.readHTTP(&config.HTTP); err != nil {
		return err
	}
	switch onServer := cmd.Flags().Changed("server"); {
	case onServer && f.data != "":
		return errors.New("--data and --server cannot go together")
	case onServer:
		config.Conn, err = f.connect(config.Logger)
		if err != nil {
			return err
		}
		defer config.Conn.Close()
	default:
		config.Data = cmp.Or(f.data, "weir-state")
	}
	s, err := service.Open(cmd.Context(), p, config)
	if errors.Is(err, service.ErrNeedsToken) {
		return fmt.Errorf("%w; put one in $%s, or name its file with --token-file", err, tokenVariable)
	}
	if cmd.Context().Err() != nil && err != nil { // it was stopped before it took anything
		return nil
	}
	if err != nil {
		return withMismatchHint(err, config.Upgrade)
	}
	fmt.Fprintln(cmd.OutOrStdout(), s.URL())
	return s.Run(cmd.Context())
}

func (f *serveFlags) readHTTP(config *service.HTTPConfig) error {
	config.Listen, config.MaxBody, config.Token = listenAddress(f.listen), int64(f.maxBody), os.Getenv(tokenVariable)
	if f.tokenFile != "" {
		text, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		config.Token = strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
		if config.Token == "" {
			return fmt.Errorf("--token-file: %s is empty", f.tokenFile)
		}
	}
	if (f.cert == "") != (f.certKey == "") {
		return errors.New("--https-cert and --https-key go together")
	}
	if f.cert == "" {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(f.cert, f.certKey)
	if err != nil {
		return fmt.Errorf("--https-cert: %w", err)
	}
	config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	return nil
}
