// Package rank compares rows with each other, and follows their corrections.
//
// [Top] keeps the first rows of each key in some order: a leader board, or the depth of
// an order book. docs/ranking.md has examples, costs and limits.
package rank
