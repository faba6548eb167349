package cell

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0":      0,
		"500ms":  500 * time.Millisecond,
		"1h30m":  90 * time.Minute,
		"7d":     7 * 24 * time.Hour,
		"1.5d":   36 * time.Hour,
		"-1d12h": -36 * time.Hour,
		"-0d1s":  -time.Second,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
}

func TestParseDurationRejects(t *testing.T) {
	for _, text := range []string{"", "5", "d", "1h1d", "1d-1h", "1d1d", "1day", "200000d", "106751d24h", "5 m"} {
		_, err := ParseDuration(text)
		require.ErrorContains(t, err, "invalid duration", text)
	}
}
