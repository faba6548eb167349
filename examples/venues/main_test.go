package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCorrectionFindsItsVenueQuoteAndBar(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Contains(t, out.String(), "tape waits for south; rows held: 1\n")
	require.Regexp(t, `09:30:20Z +ACME +1 +100 +300 +UPDATE +south +99.9 +100.1\n`, out.String())
	require.Regexp(t, `09:31:00Z +3 +1000 +450.05 +NEW\n.*09:31:00Z +3 +100.4 +0.05 +UPDATE\n`, out.String())
}
