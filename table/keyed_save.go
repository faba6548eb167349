package table

import (
	"fmt"
	"io"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/envelope"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
)

func (k *Keyed) layout() string {
	return fmt.Sprintf("(%v) keyed by (%v)", k.schema, k.key)
}

// Save writes the current rows as a checkpoint.
func (k *Keyed) Save(w io.Writer) error {
	s := snapshot.New()
	s.Clocks().Put("layout", column.Strings([]string{k.layout()}))
	k.mu.Lock()
	k.view.Snapshot(s)
	k.mu.Unlock()
	return envelope.Write(w, envelope.KeyedTable, s.Chunks()...)
}

// Load replaces the rows by those that Save wrote from a table with the same
// columns and key. If it fails, the table is as it was.
func (k *Keyed) Load(r io.Reader) error {
	payload, err := envelope.Read(r, envelope.KeyedTable)
	if err != nil {
		return err
	}
	view, layout := k.emptyView(), k.layout()
	err = snapshot.Restore(payload, func(r *wire.Reader) { layout = k.readFormat1(r, view) }, func(s *snapshot.Snapshot) {
		if _, byName := r.(snapshot.ByName); !byName {
			layout = s.Clocks().Get("layout", column.String).Text(0)
		}
		if layout == k.layout() {
			view.Restore(s)
		}
	})
	if layout != k.layout() && layout != "" {
		return fmt.Errorf("checkpoint is of a table %s, not %s", layout, k.layout())
	}
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.view = view
	return nil
}

// SaveFile is Save to a file, which is replaced whole and synced, or not at all.
func (k *Keyed) SaveFile(path string) error { return envelope.SaveFile(path, k.Save) }

// LoadFile is Load from a file.
func (k *Keyed) LoadFile(path string) error { return envelope.LoadFile(path, k.Load) }
