package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
)

func TestValuesStayTextInAnAddress(t *testing.T) {
	syntax, schema := Syntax{Noun: "topic", Separator: "/", Reserved: "+#"}, table.MustSchema("v STRING")
	for _, c := range []struct{ value, level, whole string }{
		{"Zoë 1", "Zoë 1/x", "Zoë 1"},
		{"", "_/x", "_"},
		{"a//+/#", "a%2F%2F%2B%2F%23/x", "a/_/%2B/%23"},
		{"$SYS/$", "%24SYS%2F$/x", "%24SYS/$"},
		{"5%\n", "5%25%0A/x", "5%25%0A"},
		{"a" + strings.Repeat("é", 600), "a" + strings.Repeat("é", 511) + "%C3/x", "a" + strings.Repeat("é", 511) + "%C3"},
		{strings.Repeat("a/", 100) + "b", strings.Repeat("a%2F", 100) + "b/x", strings.Repeat("a/", 99) + "a%2Fb"},
	} {
		b, err := table.FromSlices(schema, []string{c.value})
		require.NoError(t, err)
		level, err := NewAddress(syntax, schema, "{v}/x", "")
		require.NoError(t, err)
		whole, err := NewAddress(syntax, schema, "", "v")
		require.NoError(t, err)
		assert.Equal(t, c.level, level.Of(b, 0))
		assert.Equal(t, c.whole, whole.Of(b, 0))
	}
}
