package dag

// Copies returns how many copies of its operator a node has. The graph must be still.
func (n *Node) Copies() int {
	if n.splitter == nil || n.splitter.group == nil {
		return 1
	}
	return n.splitter.group.Layout.Width
}
