package cell

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFloatSpellings(t *testing.T) {
	for text, want := range map[string]float64{
		"10": 10, "10.5": 10.5, "-0.125": -0.125, "+3": 3, ".5": 0.5, "5.": 5, "1.5E3": 1500, "1e-2": 0.01,
		"10,5": 10.5, "0,125": 0.125, "1234,567": 1234.567, "1,5e3": 1500,
		"1,234.5": 1234.5, "1.234,5": 1234.5, "1\u00a0234,5": 1234.5, "1'234.5": 1234.5,
		"1,234,567": 1234567, "1.234.567": 1234567, "12,34,567": 1234567, "1 234": 1234,
		"−2.5": -2.5, "(2.5)": -2.5, "2.5-": -2.5, "-Inf": math.Inf(-1), "infinity": math.Inf(1),
	} {
		got, err := new(Numbers).Float([]byte(text))
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, got, text)
		}
	}
	for _, text := range []string{"", "-", ".", "1O.5", "0x10", "1_000", "1e", "1e+", "1e999", "1,23,4", "1.2.3", "1 2", "5%", "$5", "--1", "(-1)", "1,234 567"} {
		_, err := new(Numbers).Float([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestDecimalMarkIsLearnedNotGuessed(t *testing.T) {
	var p Numbers
	for _, text := range []string{"1,234", "1.234"} {
		_, err := p.Float([]byte(text))
		require.ErrorIs(t, err, ErrAmbiguous)
	}
	for _, step := range []struct {
		text string
		want float64
	}{{"2,5", 2.5}, {"1,234", 1.234}, {"1.234", 1234}} {
		got, err := p.Float([]byte(step.text))
		require.NoError(t, err)
		require.Equal(t, step.want, got)
	}
	_, err := p.Float([]byte("2.5"))
	require.ErrorContains(t, err, "decimal comma")

	got, err := (&Numbers{PreferPoint: true}).Float([]byte("1.234"))
	require.NoError(t, err)
	require.Equal(t, 1.234, got)
}

func TestIntSpellings(t *testing.T) {
	for text, want := range map[string]int64{
		"007": 7, "12.0": 12, "1.2e1": 12, "1200e-2": 12, "0e999999999999": 0, "9007199254740993.0": 1<<53 + 1,
		"9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64,
	} {
		got, err := new(Numbers).Int([]byte(text))
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, got, text)
		}
	}
	for text, want := range map[string]error{
		"12.5": errNotWhole, "1e-1": errNotWhole, "Inf": errNotNumber,
		"9223372036854775808": errLongRange, "18446744073709551617": errLongRange, "1e19": errLongRange,
	} {
		_, err := new(Numbers).Int([]byte(text))
		assert.ErrorIs(t, err, want, text)
	}
}

func TestScanFloatRoundsAsStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		u := rng.Uint64N(1e19) >> rng.IntN(24)
		if i%2 == 0 {
			u = u>>10<<10 + rng.Uint64N(2) // at or beside a tie
		}
		digits := strconv.FormatUint(u, 10)
		point := 1 + rng.IntN(len(digits))
		text := digits[:point] + "." + digits[point:]
		if i%3 == 0 {
			text = "0." + strings.Repeat("0", rng.IntN(28-len(digits))) + digits
		}
		want, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		if got, n := ScanFloat([]byte(text+",12345678"[:rng.IntN(10)]), '.'); got != want || n != len(text) {
			t.Fatalf("%s: got %v after %d bytes", text, got, n)
		}
	}
}

func TestAppendFloat(t *testing.T) {
	for want, v := range map[string]float64{
		"0": 0, "1000000": 1e6, "0.00000001": 1e-8, "1e+21": 1e21, "1e-10": 1e-10, "0.1": 0.1,
		"NaN": math.NaN(), "+Inf": math.Inf(1), "-Inf": math.Inf(-1),
	} {
		assert.Equal(t, want, string(AppendFloat(nil, v)))
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-1.5", "1e10", "1,234.5", "(3)", "9007199254740993", "0.30000000000000004", "-9223372036854775808", "nan", "1.e-400"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = new(Numbers).Float([]byte(text))
		got, err := (&Numbers{Mark: '.'}).Float([]byte(text))
		want, plain := ParseFloat(text)
		plain = plain && text == strings.TrimSpace(text)
		if plain {
			require.NoError(t, err)
			require.Equal(t, math.Float64bits(want), math.Float64bits(got))
		}
		if err == nil {
			back, ok := ParseFloat(string(AppendFloat(nil, got)))
			require.True(t, ok)
			require.Equal(t, math.Float64bits(got), math.Float64bits(back))
		}
		whole, err := (&Numbers{Mark: '.'}).Int([]byte(text))
		if plain && want != 0 {
			exact, ok := new(big.Rat).SetString(text)
			require.Equal(t, ok && exact.IsInt() && exact.Num().IsInt64(), err == nil)
			if err == nil {
				require.Equal(t, exact.Num().Int64(), whole)
			}
		}
	})
}
