package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

//go:embed peers.py
var script string

// peer is what peers.py reports of one engine.
type peer struct {
	Version, Way string
	Seconds      float64
	speed        float64
}

// install returns a Python that has the peers, which it fetches the first time.
func install(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "weir-peers")
	python := filepath.Join(prefix, "bin", "python")
	if exec.CommandContext(ctx, python, "-c", "import polars, duckdb, pyarrow").Run() == nil {
		return python, nil
	}
	create := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge",
		"python=3.12", "polars=1.44", "python-duckdb=1.5", "pyarrow", "numpy")
	create.Stdout, create.Stderr = os.Stderr, os.Stderr
	if err := create.Run(); err != nil {
		return "", fmt.Errorf("installing the peers with micromamba: %w; or pass -python", err)
	}
	return python, nil
}

// turns is how often weir and the faster peer are timed, one after the other. A shared
// machine has slow spells of many seconds, which would otherwise fall on only one of them.
const turns = 8

// askPeers calls timeWeir between the peers' turns.
func askPeers(
	ctx context.Context, python, name string, data *workload.Data, weir table.Rows, timeWeir func() error,
) (peers map[string]peer, err error) {
	folder, err := os.MkdirTemp("", "weir-peers")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	files := map[string]table.Rows{"weir": weir}
	for i, input := range data.Inputs {
		files[string(rune('a'+i))] = input
	}
	for file, rows := range files {
		if err := tableio.WriteFile(filepath.Join(folder, file+".arrow"), rows, tableio.WriteOptions{}); err != nil {
			return nil, err
		}
	}
	command := exec.CommandContext(ctx, python, "-c", script, name, folder)
	command.Stderr = os.Stderr
	if peers, err = takeTurns(command, timeWeir); err != nil {
		return nil, fmt.Errorf("%s: the peers failed: %w", name, err)
	}
	for engine, p := range peers {
		p.speed = float64(len(data.Trades)) / p.Seconds / 1e6
		peers[engine] = p
	}
	return peers, nil
}

func takeTurns(command *exec.Cmd, timeWeir func() error) (peers map[string]peer, err error) {
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, requests.Close(), command.Wait()) }()
	for turn, answers := 1, json.NewDecoder(output); ; turn++ {
		if err := answers.Decode(&peers); err != nil || turn == turns {
			return peers, err
		}
		if err := timeWeir(); err != nil {
			return nil, err
		}
		if _, err := fmt.Fprintln(requests); err != nil {
			return nil, err
		}
	}
}
