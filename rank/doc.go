// Package rank compares rows with each other, and follows their corrections.
//
// [Top] keeps the first rows of each key in some order: a leader board, or the depth of
// an order book. [CrossSection] gives each row metrics over the rows of its time: a rank,
// a z-score, the distance from the mean. docs/ranking.md has examples, costs and limits.
package rank
