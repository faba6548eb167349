// Package dense indexes state by numbers that its owner has handed out itself, such
// as ids and slots, in the few loops that every row of a stream goes through. There,
// bounds checks and the registers that they take are a good part of the time.
//
// The checks are made under the race detector and with -tags purego, so the tests make them.
package dense
