package table_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
)

func TestKeyedByNoColumns(t *testing.T) {
	schema, err := table.MustSchema("total DOUBLE, status SYMBOL").WithRevision(table.Revision{StatusColumn: "status", Single: true})
	require.NoError(t, err)
	k, err := table.NewKeyed(schema)
	require.NoError(t, err)
	require.NoError(t, k.AppendRow(1.0, table.StatusNew))
	require.NoError(t, k.AppendRow(2.0, table.StatusUpdate))

	var saved bytes.Buffer
	require.NoError(t, k.Save(&saved))
	require.NoError(t, k.AppendRow(nil, table.StatusDelete))
	row, err := k.Get()
	require.NoError(t, err)
	require.Zero(t, row.Len())

	require.NoError(t, k.Load(&saved))
	row, err = k.Get()
	require.NoError(t, err)
	require.Equal(t, []float64{2}, row.Column("total").Doubles())
	found := table.NewBuilder(k.Schema())
	require.NoError(t, k.Lookup(found, row))
	require.Equal(t, 1, found.Len())

	_, err = k.Get("extra")
	require.Error(t, err)
}
