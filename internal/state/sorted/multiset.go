// Package sorted keeps values in order, at logarithmic cost.
package sorted

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/tuning"
)

// Multiset is a B+ tree that counts its values, so that one can be found by its rank.
// The zero value is empty. No value may be NaN.
type Multiset[T cmp.Ordered] struct {
	root node[T]
	n    int
}

// A node is a leaf, which has just values, or has children. Its values are then the
// greatest under each child. Nodes split when they are full, and go when they are empty.
type node[T cmp.Ordered] struct {
	values   []T
	children []child[T]
}

type child[T cmp.Ordered] struct {
	*node[T]
	count int
}

// Len returns the number of values.
func (m *Multiset[T]) Len() int { return m.n }

// Insert adds a value.
func (m *Multiset[T]) Insert(x T) {
	m.n++
	if right := m.root.insert(x); right != nil {
		left, count := m.root, right.count()
		m.root = node[T]{[]T{left.greatest(), right.greatest()}, []child[T]{{&left, m.n - count}, {right, count}}}
	}
}

// insert returns the upper half of n, if it has split.
func (n *node[T]) insert(x T) *node[T] {
	i := below(n.values, x)
	if n.children == nil {
		n.values = append(n.values, x)
		copy(n.values[i+1:], n.values[i:])
		n.values[i] = x
	} else {
		i = min(i, len(n.values)-1)
		c := &n.children[i]
		right := c.insert(x)
		c.count++
		n.values[i] = c.greatest()
		if right != nil {
			c.count -= right.count()
			n.values, n.children = slices.Insert(n.values, i+1, right.greatest()), slices.Insert(n.children, i+1, child[T]{right, right.count()})
		}
	}
	if len(n.values) < tuning.Threshold(128, 4) {
		return nil
	}
	half := len(n.values) / 2
	right := &node[T]{values: slices.Clone(n.values[half:])}
	n.values = n.values[:half]
	if n.children != nil {
		right.children, n.children = slices.Clone(n.children[half:]), slices.Delete(n.children, half, len(n.children))
	}
	return right
}

// Remove takes out one copy of a value that is there.
func (m *Multiset[T]) Remove(x T) {
	m.n--
	m.root.remove(x)
	for len(m.root.children) == 1 {
		m.root = *m.root.children[0].node
	}
}

func (n *node[T]) remove(x T) {
	i := below(n.values, x)
	if n.children != nil {
		c := &n.children[i]
		c.remove(x)
		c.count--
		if c.count > 0 {
			n.values[i] = c.greatest()
			return
		}
		n.children = slices.Delete(n.children, i, i+1)
	}
	n.values = n.values[:i+copy(n.values[i:], n.values[i+1:])]
}

// At returns the value that has so many before it.
func (m *Multiset[T]) At(rank int) T {
	n := &m.root
	for n.children != nil {
		i := 0
		for ; rank >= n.children[i].count; i++ {
			rank -= n.children[i].count
		}
		n = n.children[i].node
	}
	return n.values[rank]
}

// Below returns how many values are less than x.
func (m *Multiset[T]) Below(x T) (rank int) {
	for n := &m.root; ; {
		i := below(n.values, x)
		if n.children == nil {
			return rank + i
		}
		i = min(i, len(n.values)-1)
		for _, c := range n.children[:i] {
			rank += c.count
		}
		n = n.children[i].node
	}
}

// AppendTo appends the values in order.
func (m *Multiset[T]) AppendTo(dst []T) []T { return m.root.appendTo(dst) }

func (n *node[T]) appendTo(dst []T) []T {
	if n.children == nil {
		return append(dst, n.values...)
	}
	for _, c := range n.children {
		dst = c.appendTo(dst)
	}
	return dst
}

func (n *node[T]) greatest() T { return n.values[len(n.values)-1] }

func (n *node[T]) count() int {
	count := len(n.values) - len(n.children)
	for _, c := range n.children {
		count += c.count
	}
	return count
}

// below is a binary search whose steps are not branches, which random values would mispredict.
func below[T cmp.Ordered](values []T, x T) int {
	at := 0
	for n := len(values); n > 0; n >>= 1 {
		less := 0
		if values[at+n>>1] < x {
			less = 1
		}
		at += -less & ((n + 1) >> 1)
	}
	return at
}
