package tableio

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/encoding/safeipc"
)

// Format is a file format.
type Format string

// The formats.
const (
	CSV         Format = "csv"
	TSV         Format = "tsv"
	JSONLines   Format = "jsonl"   // one object a line; an array of objects is read too
	ArrowFile   Format = "arrow"   // Arrow IPC with an index at the end, also called Feather
	ArrowStream Format = "arrows"  // Arrow IPC to be read in order
	Parquet     Format = "parquet" // needs package parquetio
	// Debezium is read only: change events as JSON. The rows get a status column, which is the
	// declared schema's if that has one, and else a last one named status, or status_2 if that is taken.
	Debezium Format = "debezium"
)

const formatNames = "csv, tsv, jsonl, arrow, arrows or parquet"

// FormatOf returns the format that a path's extension names, or "" if it names
// none. It looks past a final .gz or .zst.
func FormatOf(path string) Format {
	path = strings.ToLower(path)
	if compressionOf(path) != "" {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	switch filepath.Ext(path) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".jsonl", ".ndjson", ".json":
		return JSONLines
	case ".arrow", ".feather", ".ipc", ".arrow_file":
		return ArrowFile
	case ".arrows", ".stream":
		return ArrowStream
	case ".parquet", ".pq":
		return Parquet
	}
	return ""
}

func (f Format) validate() error {
	switch f {
	case "", CSV, TSV, JSONLines, ArrowFile, ArrowStream, Parquet, Debezium:
		return nil
	}
	return fmt.Errorf("format is %q; it must be %s, or debezium for a change feed", f, formatNames)
}

func (f Format) isText() bool { return f == CSV || f == TSV || f == JSONLines }

// binaryFormat returns the format that r's first bytes announce, or "" for text.
func binaryFormat(r *bufio.Reader) (Format, error) {
	switch {
	case startsWith(r, safeipc.StreamMagic):
		return ArrowStream, nil
	case startsWith(r, safeipc.FileMagic):
		return ArrowFile, nil
	case startsWith(r, "PAR1\x15"):
		return Parquet, nil
	case startsWith(r, "PK\x03\x04"), startsWith(r, "\xd0\xcf\x11\xe0"):
		return "", fmt.Errorf("it is a zip archive or a workbook; unpack it, or save it as %s", formatNames)
	}
	return "", nil
}

// startsWith waits for no more of a pipe than it takes to tell.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if head, _ := r.Peek(n); string(head) != magic[:n] {
			return false
		}
	}
	return true
}
