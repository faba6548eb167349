package tableio

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is a way to compress what is written. Reading tells it by itself.
type Compression string

// The compressions.
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Zstd         Compression = "zstd"
	Snappy       Compression = "snappy" // for Parquet only
)

// maxZstdWindow is the most that the zstd command takes without being told.
const maxZstdWindow = 128 << 20

func compressionOf(path string) Compression {
	return map[string]Compression{".gz": Gzip, ".zst": Zstd}[strings.ToLower(filepath.Ext(path))]
}

// writer returns nil for no compression.
func (c Compression) writer(w io.Writer) (io.WriteCloser, error) {
	switch c {
	case "", Uncompressed:
		return nil, nil
	case Gzip:
		return gzip.NewWriter(w), nil
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return nil, fmt.Errorf("compression is %q; for text it must be gzip, zstd or none", c)
}

// decompress returns the bytes that r holds compressed, or nil if it is not.
func decompress(r *bufio.Reader) (unpacked io.Reader, err error) {
	switch {
	case startsWith(r, "\x1f\x8b"):
		if unpacked, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("damaged gzip data: %w", err)
		}
	case startsWith(r, "\x28\xb5\x2f\xfd"), startsWith(r, "\x50\x2a\x4d\x18"): // a frame, or one to skip
		// With one decoder it starts no goroutine, and so needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	return unpacked, nil
}
