package cluster

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

const (
	fnvOffset uint32 = 2166136261
	fnvPrime  uint32 = 16777619
)

// Subject returns where to publish a JSON or Arrow message of rows that have the
// given key values, for a producer that does not use a [Publisher].
//
// The partition is the 32-bit FNV-1a hash of the values' text, joined with nothing
// between, modulo the partition count. That is also what the partition function of
// a NATS subject mapping computes, and it will never change. A number is written in
// decimal, with no exponent or trailing zeros; a time as its nanoseconds since 1970;
// a BOOL as true or false; and null as nothing.
func (j *Job) Subject(source string, key ...string) (string, error) {
	if err := checkSourceName(source); err != nil {
		return "", err
	}
	if len(key) != len(j.settings.Key) {
		return "", fmt.Errorf("%d values were given for the key %v", len(key), j.settings.Key)
	}
	hash := fnvOffset
	for _, text := range key {
		hash = mix(hash, []byte(text))
	}
	return j.subject(input, int(hash%uint32(j.settings.Partitions)), source), nil
}

func mix(hash uint32, text []byte) uint32 {
	for _, c := range text {
		hash = (hash ^ uint32(c)) * fnvPrime
	}
	return hash
}

// router finds the partitions of rows.
type router struct {
	settings
	hashes, byCode []uint32
	text           []byte
}

// route returns the partition of each row, valid until the next call.
func (r *router) route(b table.Batch) ([]uint32, error) {
	positions, _, err := b.Schema().FindAll(r.Key)
	if err != nil {
		return nil, fmt.Errorf("partition key: %w", err)
	}
	r.hashes = slices.Grow(r.hashes[:0], b.Len())[:b.Len()]
	if v := b.Columns()[positions[0]]; len(positions) == 1 && v.Type() == column.Symbol && v.Dictionary().Len() <= v.Len() {
		r.routeSymbols(v)
		return r.hashes, nil
	}
	for row := range r.hashes {
		hash := fnvOffset
		for _, at := range positions {
			hash = mix(hash, r.textOf(b.Columns()[at], row))
		}
		r.hashes[row] = hash % uint32(r.Partitions)
	}
	return r.hashes, nil
}

// routeSymbols hashes each text once.
func (r *router) routeSymbols(v *column.Vector) {
	texts, n := v.Dictionary().Values(), uint32(r.Partitions)
	r.byCode = r.byCode[:0]
	for code := range texts.Len() {
		r.byCode = append(r.byCode, mix(fnvOffset, r.textOf(texts, code))%n)
	}
	for row, code := range v.Codes() {
		if v.IsNull(row) {
			r.hashes[row] = fnvOffset % n
		} else {
			r.hashes[row] = r.byCode[code]
		}
	}
}

func (r *router) textOf(v *column.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return nil
	case v.Type().IsText():
		return v.Bytes(row)
	case v.Type() == column.Bool:
		r.text = strconv.AppendBool(r.text[:0], v.Bools().Get(row))
	case v.Type() == column.Double:
		r.text = strconv.AppendFloat(r.text[:0], v.Doubles()[row]+0, 'f', -1, 64) // -0 + 0 is 0, the same key
	default:
		r.text = strconv.AppendInt(r.text[:0], v.Longs()[row], 10)
	}
	return r.text
}
