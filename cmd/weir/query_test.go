package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePipelineOfAQueryGivesItsRows(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a#b.txt", "2026-01-05T09:36:00Z;A;1,5\n2026-01-05T09:30:00Z;A;2,5\n2026-01-05T09:31:00Z;B;4\n")
	const file = "query a#b.txt --in-format csv --no-header --delimiter ; --decimal comma --nulls none,nil "
	printed := func(flags string) string {
		writeFile(t, "query.yaml", mustRun(t, file+flags+" --pipeline"))
		return mustRun(t, "run query.yaml --final")
	}
	for _, flags := range []string{"--where column3>2 --select column2", "--by column2", "--window 5m --metric avg(column3)"} {
		want := mustRun(t, file+flags)
		require.Equal(t, 3, strings.Count(want, "\n"), want)
		require.Equal(t, want, printed(flags))
	}
	require.Equal(t, "column2,count,rank\nB,1,1\n", printed("--by column2 --sort count --limit 1"))
	require.Contains(t, mustRun(t, file+"--limit 1 --pipeline"), "# It leaves out")
}
