// Package aggregate computes a window step's aggregates for many groups of rows
// at once. It knows nothing of time or keys: a group is a numbered [Slot].
//
// To add an aggregate, write a term.Function that checks the call and returns
// [Fold.Define] or, if it must see all the values, [Bag.Define]; then give it a
// line in [Functions].
package aggregate
