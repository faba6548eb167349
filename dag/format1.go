package dag

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/weir/weir/internal/encoding/wire"
)

// This file reads checkpoint format 1, which knew a node by two texts. A node that has
// changed in any way cannot take such a state.

type format1Signature struct{ settings, inputs string }

func (n *Node) format1Differences(saved *format1Signature) []string {
	var parts []string
	for _, input := range n.operatorInputs() {
		parts = append(parts, fmt.Sprintf("%s(%v)%s", input.Name, input.Schema, describeRevision(input.Schema.Revision())))
	}
	switch settings, inputs := n.kind()+describe(reflect.ValueOf(n.config), 0), strings.Join(parts, "; "); {
	case saved.settings != settings:
		return []string{fmt.Sprintf("from %s to %s", saved.settings, settings)}
	case saved.inputs != inputs:
		return []string{fmt.Sprintf("its input from %s to %s", saved.inputs, inputs)}
	}
	return nil
}

func (f *feed) readFormat1(r *wire.Reader) {
	f.next = r.Int64()
	for i := range f.reached {
		f.reached[i] = r.Int64()
	}
	if f.keys != nil {
		f.keys.ReadFormat1(r)
	}
}
