// Package cell turns the text of one cell into a number, a time or a boolean,
// and back.
//
// There are three levels. The Scan functions read the commonest spelling from
// the front of a buffer, fast and without allocating. [Numbers] and [Times]
// read every spelling that people save, and remember what a column has shown of
// its conventions. The Parse functions read one string with no such context.
//
// The errors of this package finish a sentence that starts with the cell, as in
// `"1O.5" is not a number`.
package cell
