package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCorrectionChangesABar(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, nil))
	require.Regexp(t, `(?s)ACME  2026-01-05T09:30:00Z[^\n]* 1000 [^\n]*NEW\n.*ACME  2026-01-05T09:30:00Z +\S+ +\S+ +100\.\d+ [^\n]*UPDATE\n`, out.String())
}

func TestAFileOfTrades(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trades.csv")
	require.NoError(t, os.WriteFile(path, []byte("id,sym,time,price,size\n1,A,2026-01-05 09:30:01,9,1\n2,A,2026-01-05 09:30:02,4,3\n1,A,2026-01-05 09:30:01,8,1\n"), 0o600))
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, []string{path}))
	require.Equal(t, []string{"8", "8", "4", "4", "4", "5", "NEW"}, strings.Fields(strings.Split(out.String(), "\n")[1])[3:])
}
