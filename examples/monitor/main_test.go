package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneAlertStartsOneFan(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Equal(t, 1, strings.Count(out.String(), " rose "))
	require.Contains(t, out.String(), "09:01:20  kitchen rose 27 degrees")
	require.Contains(t, out.String(), "4 duplicate readings")
	require.Regexp(t, `attic +\S+ +off +0\nkitchen +\S+09:01:20Z +on +1\n`, out.String())
}
