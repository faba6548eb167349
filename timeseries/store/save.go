package store

import (
	"fmt"
	"io"

	"github.com/weir/weir/internal/encoding/envelope"
	"github.com/weir/weir/internal/encoding/wire"
)

const version = 1

// Save writes the entries as a checkpoint. Changes that are still unsent are not
// part of it. Writes wait only while the entries are copied.
func (s *Store) Save(w io.Writer) error {
	out := wire.NewWriter(version)
	out.Text(s.schema.String())
	s.mu.RLock()
	out.Int64(s.stamped)
	for b := range s.chunks() {
		out.Bool(true)
		out.Vectors(b.Columns())
	}
	s.mu.RUnlock()
	out.Bool(false)
	return envelope.Write(w, envelope.Store, out.Data())
}

// Load replaces the entries by those that Save wrote from a store with the same
// fields; its buckets may differ. If it fails, the store is as it was.
func (s *Store) Load(r io.Reader) error {
	payload, err := envelope.Read(r, envelope.Store)
	if err != nil {
		return err
	}
	in := wire.NewReader(payload, version)
	if saved := in.Text(); saved != s.schema.String() {
		in.Failf("checkpoint is of a store with the columns (%s), not (%v)", saved, s.schema)
	}
	s.mu.RLock()
	loaded := contents{layout: s.layout, stamped: in.Int64()}
	s.mu.RUnlock()
	for in.Bool() {
		columns := in.Vectors(s.schema.Types())
		if err = checkTimestamps(columns[timestampAt]); err == nil {
			err = tidy(columns)
		}
		if err != nil {
			return fmt.Errorf("checkpoint is damaged: %w", err)
		}
		loaded.apply(columns, nil, nil)
	}
	if err := in.Close(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents = loaded
	return nil
}

// SaveFile is Save to a file, which is replaced whole and synced, or not at all.
func (s *Store) SaveFile(path string) error { return envelope.SaveFile(path, s.Save) }

// LoadFile is Load from a file.
func (s *Store) LoadFile(path string) error { return envelope.LoadFile(path, s.Load) }
