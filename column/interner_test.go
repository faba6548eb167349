package column_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

func TestInternerTellsApartTextsAroundTheShortLength(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 10; i++ {
		texts = append(texts, texts[i]+"\x00", texts[i]+"\xff")
	}
	var in column.Interner
	for range 2 {
		for want, text := range texts {
			require.EqualValues(t, want, in.Code(text), "%q", text)
		}
	}
}

func TestGrowMakesRoomInAnInterner(t *testing.T) {
	var in column.Interner
	in.Grow(-1, -1)
	in.Code("first")
	in.Grow(20_000, 100_000)
	size := in.Size()
	for i := range 20_000 {
		require.EqualValues(t, i+1, in.Code(strconv.Itoa(i)))
	}
	require.Equal(t, size, in.Size())
	require.EqualValues(t, 0, in.Code("first"))
}

func TestInternerGivesATextOneCodeWhereverItLies(t *testing.T) {
	var texts []string
	for n := range 20 {
		for _, last := range []string{"\x00", "\x0f", "\x10", "\x11", "a"} {
			texts = append(texts, strings.Repeat("\x00", n)+last, "abcdefghijklmnopqrst"[:n]+last+"z")
		}
	}
	rows, codes := make([]int32, len(texts)), make([]int32, len(texts))
	for i := range rows {
		rows[i] = int32(i)
	}
	var in column.Interner
	in.AddRows(codes, column.Strings(texts), rows)
	require.Equal(t, rows, codes)
	for want, text := range texts {
		require.EqualValues(t, want, in.Code(text), "%q", text)
		in.FindRows(codes, column.Strings([]string{text}), rows[:1])
		require.EqualValues(t, want, codes[0], "%q", text)
	}
}
