package column_test

import (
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
