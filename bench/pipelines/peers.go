package main

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/bench/internal/digest"
	"github.com/weir/weir/bench/internal/peer"
)

//go:embed peers.py
var script string

// timing is how one engine did.
type timing struct {
	Seconds float64
	Stopped bool // at the limit, so it would take longer than Seconds, and there is no result

	Version, Way string
	Digest       digest.Digest
}

// peerTimings has a timing for Polars and, if it can do the job, for DuckDB.
type peerTimings map[string]*timing

func (p peerTimings) faster() string {
	if duck := p["DuckDB"]; duck != nil && duck.Seconds < p["Polars"].Seconds {
		return "DuckDB"
	}
	return "Polars"
}

// askPeers runs the job in each peer.
func (t *trial) askPeers(session *peer.Session) (peerTimings, error) {
	inputs, sorted := []string{}, []string{}
	for i, in := range t.inputs {
		if err := session.Put(in.name, t.tables[i]); err != nil {
			return nil, err
		}
		inputs = append(inputs, in.name)
		if in.isFeed && (i > 0 || t.feed.sorted()) {
			sorted = append(sorted, in.name)
		}
	}
	if err := session.Call(nil, "load", inputs, sorted); err != nil {
		return nil, err
	}
	types, schema := map[string]string{}, t.schema()
	for _, name := range t.compared {
		types[name] = schema.Field(schema.Index(name)).Type.String()
	}
	peers := peerTimings{"Polars": {}}
	if err := session.Call(peers["Polars"], "polars", t.polars(), t.steps[len(t.steps)-1].adjust, types); err != nil {
		return nil, err
	}
	if t.sql() != "" {
		peers["DuckDB"] = new(timing)
		if err := session.Call(peers["DuckDB"], "sql", t.sql(), types, t.limit.Seconds()); err != nil {
			return nil, err
		}
	}
	for name, p := range peers {
		if p.Stopped {
			continue
		}
		rows, err := session.Get(name)
		if err != nil {
			return nil, err
		}
		p.Digest = t.digest(rows)
	}
	return peers, nil
}

// cachePath names a file by everything that the peers' timings depend on, but for the machine.
func (t *trial) cachePath() string {
	h := sha256.New()
	fmt.Fprintln(h, script, t.polars(), t.sql(), t.compared, t.workers, t.timer.CPU)
	for _, b := range t.tables {
		fmt.Fprintln(h, b.Schema(), digest.Of(b, b.Schema().Names(), true))
	}
	return filepath.Join(t.cache, fmt.Sprintf("%s-%.8x.json", t.name, h.Sum(nil)))
}

// readCache returns nil if there is no such file.
func readCache(path string) (peers peerTimings, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &peers)
	return peers, err
}

func writeCache(path string, peers peerTimings) error {
	text, err := json.MarshalIndent(peers, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
