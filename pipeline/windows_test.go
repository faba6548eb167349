package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/timeseries"
)

func TestExceptAndFillCanBeWrittenInTwoWays(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "days.csv"), []byte("date,hours\n2026-11-26,\n2026-11-27,09:30-13:00\n"), 0o600))
	load := func(settings string) (timeseries.Config, error) {
		path := filepath.Join(folder, "bars.yaml")
		text := "sources: {feed: {columns: {time: TIMESTAMP}}}\nsteps: [{name: bars, timeseries: {" + settings + "}}]"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		file, err := pipeline.Load(path)
		if err != nil {
			return timeseries.Config{}, err
		}
		return file.Steps[0].Config.(timeseries.Config), nil
	}
	except := timeseries.Exceptions{"2026-11-26": nil, "2026-11-27": {"09:30-13:00"}}
	for settings, want := range map[string]timeseries.Config{
		"except: days.csv": {Except: except},
		"except: {2026-11-26: [], 2026-11-27: [09:30-13:00]}": {Except: except},
		"fill: 0": {Fill: "0"},
		"fill: {open: close, volume: 0, vwap: null}": {Fill: timeseries.FillEach(map[string]timeseries.Fill{"open": "close", "volume": "0", "vwap": "null"})},
	} {
		got, err := load(settings)
		require.NoError(t, err, settings)
		require.Equal(t, want, got, settings)
	}
	_, err := load("except: absent.csv")
	require.ErrorContains(t, err, "absent.csv")
}
