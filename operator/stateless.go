package operator

import (
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
)

// stateless makes a [Saver] of an operator that has nothing to save.
type stateless struct{}

func (stateless) Snapshot() *snapshot.Snapshot { return snapshot.New() }

func (s stateless) Save() ([]byte, error) { return s.Snapshot().Bytes() }

func (stateless) Restore(state []byte) error {
	return snapshot.Restore(state, func(*wire.Reader) {}, func(*snapshot.Snapshot) {})
}
