package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMarksAndCancellationsReachEveryAccount(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Regexp(t, `marked at 52 +fund +70 +desk +10\n.*moves to 11 +fund +170 +desk +-30\n.*cancelled +fund +20 +desk +-30\n`, out.String())
}
