package parquetio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/encoding/safeipc"
)

const (
	maxHeaderBytes = 16 << 20
	maxPageBytes   = 1 << 30
)

var errTooFewValues = errors.New(damaged + ": a page has fewer values than it says")

// page is a page that has been decompressed. Its values are plain, or indexes into
// the dictionary, or runs of booleans: the rarer encodings have been made plain.
type page struct {
	isDictionary bool
	startsChunk  bool
	count        int // rows, or a dictionary's values
	encoding     format.Encoding
	levels, data []byte // each with room after it for bitpack to read

	raw, unpacked, plain []byte // the memory of those
	err                  error  // of reading ahead
}

// pageReader reads one column's pages, through all the row groups.
type pageReader struct {
	in     *io.SectionReader
	groups []format.RowGroup // that have not been started
	node   *node

	codec  format.CompressionCodec
	offset int64 // of the next page
	left   int64 // rows in the current row group
	header []byte
	codecs codecs
}

// sized returns b with n bytes, and with room after them for bitpack to read.
func sized(b []byte, n int) []byte { return slices.Grow(b[:0], n+bitpack.PaddingInt64)[:n] }

// read fills p with the next page, or returns io.EOF.
func (r *pageReader) read(p *page) (err error) {
	defer safeipc.Recover(damaged, &err)
	p.startsChunk = r.left == 0
	for ; r.left == 0; r.groups = r.groups[1:] {
		if len(r.groups) == 0 {
			return io.EOF
		}
		chunk := &r.groups[0].Columns[r.node.column]
		if chunk.FilePath != "" || chunk.CryptoMetadata.Value != nil {
			return errors.New("it is encrypted, or is in another file")
		}
		r.left, r.codec, r.offset = r.groups[0].NumRows, chunk.MetaData.Codec, chunk.MetaData.DataPageOffset
		if first := chunk.MetaData.DictionaryPageOffset; first > 0 && (first < r.offset || r.offset == 0) {
			r.offset = first
		}
	}
	for {
		header, err := r.readHeader()
		if err != nil {
			return err
		}
		size, start := int64(header.CompressedPageSize), r.offset
		if size < 0 || size > r.in.Size()-start {
			return errors.New(damaged + ": a page goes past the end of the file")
		}
		r.offset += size
		if header.Type == format.IndexPage {
			continue
		}
		p.raw = sized(p.raw, int(size))
		if n, err := r.in.ReadAt(p.raw, start); n < len(p.raw) {
			return err
		}
		return r.unpack(p, header)
	}
}

// readHeader tries ever more bytes, since only decoding a header tells its length.
func (r *pageReader) readHeader() (*format.PageHeader, error) {
	for size := 256; ; size *= 8 {
		r.header = sized(r.header, size)
		n, _ := r.in.ReadAt(r.header, r.offset)
		header, bytes := new(format.PageHeader), new(thrift.CompactProtocol).NewReaderFromBytes(r.header[:n])
		if thrift.NewDecoder(bytes).Decode(header) == nil {
			r.offset += int64(bytes.BytesRead())
			return header, nil
		}
		if n < size || size >= maxHeaderBytes {
			return nil, errors.New(damaged + ": a page's header cannot be read")
		}
	}
}

func (r *pageReader) unpack(p *page, header *format.PageHeader) (err error) {
	codec, size := r.codec, int(header.UncompressedPageSize)
	p.isDictionary, p.levels, p.data = false, nil, p.raw
	switch v1, v2 := header.DataPageHeader, header.DataPageHeaderV2; {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		p.isDictionary, p.count, p.encoding = true, int(header.DictionaryPageHeader.V.NumValues), format.Plain
	case header.Type == format.DataPage && v1.Valid:
		if r.node.defined > 0 && v1.V.DefinitionLevelEncoding != format.RLE {
			return fmt.Errorf("its nulls have the encoding %v, which is not supported", v1.V.DefinitionLevelEncoding)
		}
		p.count, p.encoding = int(v1.V.NumValues), v1.V.Encoding
	case header.Type == format.DataPageV2 && v2.Valid:
		p.count, p.encoding = int(v2.V.NumValues), v2.V.Encoding
		start := int(v2.V.RepetitionLevelsByteLength)
		end := start + int(v2.V.DefinitionLevelsByteLength)
		p.levels, p.data, size = p.raw[start:end], p.raw[end:], size-end
		if v2.V.IsCompressed.Valid && !v2.V.IsCompressed.V {
			codec = format.Uncompressed
		}
	default:
		return errors.New(damaged + ": a page is of no known kind")
	}
	if p.count < 0 || !p.isDictionary && int64(p.count) > r.left {
		return errors.New(damaged + ": a page has more values than its row group has rows")
	}
	if codec != format.Uncompressed && len(p.data) > 0 {
		if p.unpacked, err = r.codecs.decompress(codec, p.unpacked, p.data, size); err != nil {
			return err
		}
		p.data = p.unpacked
	}
	if p.isDictionary {
		return nil
	}
	r.left -= int64(p.count)
	if header.Type == format.DataPage && r.node.defined > 0 {
		p.levels, p.data = cutSized(p.data)
	}
	return r.simplify(p)
}

// cutSized splits off the bytes that follow their 4-byte length.
func cutSized(b []byte) (first, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(b))
	return b[4:end], b[end:]
}

// simplify makes the rarer encodings plain.
func (r *pageReader) simplify(p *page) error {
	var plain []byte
	var err error
	switch physical, width := r.node.physical, r.node.width; {
	case p.encoding == format.PlainDictionary || p.encoding == format.RLEDictionary: //nolint:staticcheck // older files have it
		p.encoding = format.RLEDictionary
		return nil
	case p.encoding == format.Plain, p.encoding == format.RLE && physical == format.Boolean, len(p.data) == 0:
		return nil
	case p.encoding == format.ByteStreamSplit && width > 1:
		plain = sized(p.plain, len(p.data))
		n := len(p.data) / width
		for k := range width {
			for i, b := range p.data[k*n : (k+1)*n] {
				plain[i*width+k] = b
			}
		}
	case p.encoding < format.DeltaBinaryPacked || p.encoding > format.DeltaByteArray:
		return fmt.Errorf("its encoding, %v, is not supported", p.encoding)
	case !deltasFit(p.data, p.count):
		return errors.New(damaged + ": a page has more deltas than values")
	case p.encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		// Always in 64 bits, since DuckDB gives 32-bit columns deltas of 33.
		var values []int64
		values, err = new(delta.BinaryPackedEncoding).DecodeInt64(arrow.GetData[int64](p.plain[:cap(p.plain)])[:0], p.data)
		plain = arrow.GetBytes(values)[:len(values)*width]
		for i := 0; physical == format.Int32 && i < len(values); i++ {
			binary.LittleEndian.PutUint32(plain[4*i:], uint32(values[i]))
		}
	case p.encoding == format.DeltaByteArray && physical == format.FixedLenByteArray:
		plain, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(p.plain, p.data, width)
	case p.encoding == format.DeltaByteArray && physical == format.ByteArray:
		plain, err = plainTexts(p, new(delta.ByteArrayEncoding).DecodeByteArray)
	case p.encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		plain, err = plainTexts(p, new(delta.LengthByteArrayEncoding).DecodeByteArray)
	default:
		return fmt.Errorf("%s: the encoding %v is not one of %v", damaged, p.encoding, physical)
	}
	if err != nil {
		return safeipc.Damaged(damaged, err)
	}
	p.plain, p.data, p.encoding = plain, plain, format.Plain
	return nil
}

// deltasFit checks the number of values that a delta encoding starts with, after two others.
func deltasFit(data []byte, count int) bool {
	const mostPerByte = 1024
	var total uint64
	for at, k := 0, 0; k < 3; k++ {
		var n int
		if total, n = binary.Uvarint(data[at:]); n <= 0 {
			return false
		}
		at += n
	}
	return total <= uint64(min(count, mostPerByte*len(data), maxPageBytes/8))
}

func plainTexts(p *page, decode func(dst, src []byte, offsets []uint32) ([]byte, []uint32, error)) ([]byte, error) {
	text, offsets, err := decode(nil, p.data, nil)
	plain := p.plain[:0]
	for i := 1; i < len(offsets) && err == nil; i++ {
		plain = append(binary.LittleEndian.AppendUint32(plain, offsets[i]-offsets[i-1]), text[offsets[i-1]:offsets[i]]...)
	}
	return plain, err
}

// readAhead reads on a goroutine, which works only while it holds one of the turns.
// It returns what gives the pages, each valid until the next call.
func (r *pageReader) readAhead(running *sync.WaitGroup, turns chan struct{}, stop <-chan struct{}) func() (*page, error) {
	const pages = 3
	full, empty := make(chan *page, pages), make(chan *page, pages)
	for range pages - 1 {
		empty <- new(page)
	}
	running.Go(func() {
		for err := error(nil); err == nil; {
			select {
			case p := <-empty:
				turns <- struct{}{}
				err = r.read(p)
				<-turns
				p.err = err
				full <- p
			case <-stop:
				return
			}
		}
	})
	current := new(page)
	return func() (*page, error) {
		empty <- current
		select {
		case current = <-full:
			return current, current.err
		case <-stop:
			return nil, fs.ErrClosed
		}
	}
}
