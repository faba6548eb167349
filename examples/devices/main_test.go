package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEitherFeedRaisesAnAlertAndAnUpsertWithdrawsOne(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Contains(t, out.String(), `
NEW alert at 08:10: the kitchen is at 26 degrees with its heating on
NEW alert at 08:15: the study is at 27 degrees with its heating on
DELETE alert at 08:15: the study is at 27 degrees with its heating on

`)
	require.Equal(t, 3, strings.Count(out.String(), `["indoor"]`))
	require.Regexp(t, `kitchen .* 23 +on\n.*study .* 22 +on\n`, out.String())
}
