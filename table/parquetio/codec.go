package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errWrongSize = errors.New("its size is not what its header says")

// codecs decompresses pages.
type codecs struct{ zstd *zstd.Decoder }

// decompress returns src as size bytes, in the memory of dst. It allocates no more than
// the codec could make of src.
func (c *codecs) decompress(codec format.CompressionCodec, dst, src []byte, size int) (_ []byte, err error) {
	const snappyRatio, lz4Ratio, zstdRatio = 32, 256, 1 << 15
	possible := func(ratio int) bool { return size <= ratio*len(src) }
	switch {
	case size < 0 || size > maxPageBytes:
		return nil, fmt.Errorf("a page of %d bytes is damaged, or is over the limit of %d", size, maxPageBytes)
	case codec == format.Snappy:
		err = errWrongSize
		if n, _ := snappy.DecodedLen(src); n == size && possible(snappyRatio) {
			dst, err = snappy.Decode(sized(dst, size), src)
		}
	case codec == format.Zstd && possible(zstdRatio):
		if c.zstd == nil {
			if c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return nil, err
			}
		}
		dst, err = c.zstd.DecodeAll(src, sized(dst, size)[:0])
	case (codec == format.Lz4Raw || codec == format.Lz4) && possible(lz4Ratio):
		dst = sized(dst, size)
		if codec == format.Lz4Raw || !hadoopBlocks(dst, src) {
			var n int
			n, err = lz4.UncompressBlock(src, dst)
			dst = dst[:n]
		}
	case codec == format.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			dst, err = readAll(dst, r, size)
		}
	case codec == format.Brotli:
		dst, err = readAll(dst, brotli.NewReader(bytes.NewReader(src)), size)
	case codec == format.LZO || codec < 0 || codec > format.Lz4Raw:
		return nil, fmt.Errorf("its compression, %v, is not supported", codec)
	default:
		err = errWrongSize
	}
	if err == nil && len(dst) != size {
		err = errWrongSize
	}
	if err != nil {
		return nil, fmt.Errorf("%s: a page cannot be decompressed: %s", damaged, err.Error())
	}
	return slices.Grow(dst, bitpack.PaddingInt64), nil
}

// readAll grows only as bytes come.
func readAll(dst []byte, r io.Reader, size int) ([]byte, error) {
	buffer := bytes.NewBuffer(dst[:0])
	_, err := buffer.ReadFrom(io.LimitReader(r, int64(size)+1))
	return buffer.Bytes(), err
}

// hadoopBlocks fills dst from LZ4 blocks that each follow their two sizes, if that is
// what src is. Other writers have put one bare block under the same name.
func hadoopBlocks(dst, src []byte) bool {
	for len(src) >= 8 {
		size, packed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if size > len(dst) || packed > len(src)-8 {
			return false
		}
		if n, err := lz4.UncompressBlock(src[8:8+packed], dst[:size]); err != nil || n != size {
			return false
		}
		dst, src = dst[size:], src[8+packed:]
	}
	return len(dst)+len(src) == 0
}
