package tableio

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrParquet is in the error for a Parquet input or output, which is for
// package parquetio. If [NewReader] was given a *bufio.Reader, it has not
// consumed anything from it.
var ErrParquet = errors.New("this is Parquet, which needs package parquetio")

var (
	errNotUTF8 = errors.New("is not UTF-8; set encoding to the one it was saved in, such as windows-1252")
	errEmpty   = errors.New("it is empty")

	errRowsNeedJSON = errors.New("rows is for JSON")
	errNilReader    = errors.New("the reader is nil")
)

// RowError describes a row that cannot be read.
type RowError struct {
	Name   string // of the input
	Line   int    // where the row starts, from 1; in Arrow and Parquet, the number of the row
	Column string // empty if no one cell is at fault
	Reason string // such as `"1O.5" is not a number`
	Text   string // the row as it was written; empty in Arrow and Parquet
}

// WithText returns Error followed by the row as it was written, as the reason for rejecting it.
func (e *RowError) WithText() string {
	if e.Text == "" {
		return e.Error()
	}
	return e.Error() + "; the row is: " + e.Text
}

// Error returns text such as `trades.csv: line 3, column "price": "1O.5" is not a number`.
func (e *RowError) Error() string {
	place := "line " + strconv.Itoa(e.Line)
	if e.Text == "" {
		place = "row " + strconv.Itoa(e.Line)
	}
	if e.Column != "" {
		place += ", column " + quote(e.Column)
	}
	return withName(e.Name, place+": "+e.Reason)
}

func withName(name, message string) string {
	if name == "" {
		return message
	}
	return name + ": " + message
}

// quote makes any text of the user's fit on a line of a message.
func quote[T string | []byte](text T) string {
	const most = 60
	start := string(text[:min(len(text), 4*most+1)])
	if quoted := fmt.Sprintf("%.*q", most, start); quoted != strconv.Quote(start) {
		return strings.TrimSuffix(quoted, `"`) + `..."`
	}
	return strconv.Quote(start)
}
