// Package model is the slow and obvious meaning of each operator, for property
// tests to compare with. It works row by row on boxed values, keeps everything,
// and shares no code with the engines.
package model

import "fmt"

// Row holds nil, string, time.Time, float64, int64 and bool values.
type Row = []any

// Key returns the given columns of a row as one comparable value.
func Key(row Row, columns []int) string {
	key := ""
	for _, c := range columns {
		key += fmt.Sprintf("%#v|", row[c])
	}
	return key
}
