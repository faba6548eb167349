package table

import (
	"fmt"
	"io"

	"github.com/weir/weir/internal/encoding/envelope"
	"github.com/weir/weir/internal/encoding/wire"
)

const keyedVersion = 1

func (k *Keyed) layout() string {
	return fmt.Sprintf("(%v) keyed by (%v)", k.schema, k.key)
}

// Save writes the current rows as a checkpoint.
func (k *Keyed) Save(w io.Writer) error {
	out := wire.NewWriter(keyedVersion)
	out.Text(k.layout())
	k.mu.Lock()
	k.rows.Save(out, k.inOrder())
	k.mu.Unlock()
	return envelope.Write(w, envelope.KeyedTable, out.Data())
}

// Load replaces the rows by those that Save wrote from a table with the same
// columns and key. If it fails, the table is as it was.
func (k *Keyed) Load(r io.Reader) error {
	payload, err := envelope.Read(r, envelope.KeyedTable)
	if err != nil {
		return err
	}
	in := wire.NewReader(payload, keyedVersion)
	if saved := in.Text(); saved != k.layout() {
		in.Failf("checkpoint is of a table %s, not %s", saved, k.layout())
	}
	columns := in.Vectors(k.schema.Types())
	if err := in.Close(); err != nil {
		return err
	}
	loaded, err := NewKeyed(k.schema)
	if err != nil {
		return err
	}
	if err := loaded.apply(NewBatch(k.schema, columns...)); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keyedRows = loaded.keyedRows
	return nil
}

// SaveFile is Save to a file, which is replaced whole and synced, or not at all.
func (k *Keyed) SaveFile(path string) error { return envelope.SaveFile(path, k.Save) }

// LoadFile is Load from a file.
func (k *Keyed) LoadFile(path string) error { return envelope.LoadFile(path, k.Load) }
