package column

import (
	"hash/maphash"
	"math/bits"

	"github.com/weir/weir/internal/state/codemap"
)

// Dictionary is the list of texts that a Symbol vector's codes refer to. It
// never changes and owns its memory, so it can be kept and shared freely.
type Dictionary struct {
	offsets []int32
	text    []byte
	lineage *lineage
}

// lineage is common to the snapshots of one growing list. It has a size
// because distinct zero-size values may have one address.
type lineage struct{ _ byte }

// blank serves vectors that hold only nulls, whose codes must be valid too.
var blank = &Dictionary{offsets: []int32{0, 0}, lineage: new(lineage)}

// NewDictionary returns a dictionary in which code i stands for the text of
// row i of values. Values may repeat; a null becomes some text.
func NewDictionary(values *Vector) *Dictionary {
	if values.typ == String {
		values = values.Clone()
		return &Dictionary{values.ints, values.bytes, new(lineage)}
	}
	d := &Dictionary{offsets: make([]int32, 1, values.n+1), lineage: new(lineage)}
	for i := range values.n {
		d.add(values.Text(i))
	}
	return d
}

// Len returns the number of codes.
func (d *Dictionary) Len() int { return max(len(d.offsets)-1, 0) }

// Value returns the text that code stands for.
func (d *Dictionary) Value(code int32) string { return view(d.bytes(code)) }

// Values returns the texts as a String vector, in the order of their codes.
func (d *Dictionary) Values() *Vector {
	if len(d.offsets) == 0 {
		return Strings(nil)
	}
	return &Vector{typ: String, n: d.Len(), ints: d.offsets, bytes: d.text}
}

// SharesCodes reports whether one of d and other is known to be the beginning
// of the other, so that what was learnt about a code of one holds for both.
func (d *Dictionary) SharesCodes(other *Dictionary) bool {
	return other != nil && d.lineage == other.lineage
}

func (d *Dictionary) bytes(code int32) []byte {
	return d.text[d.offsets[code]:d.offsets[code+1]:d.offsets[code+1]]
}

func (d *Dictionary) add(s string) {
	d.text = append(d.text, s...)
	d.offsets = append(d.offsets, int32(len(d.text)))
}

// Interner gives each distinct text a code, counting from 0. The zero value is
// ready to use. It only grows: replace it to forget.
type Interner struct {
	list     Dictionary  // appended to in place; snapshots never see past their own end
	snapshot *Dictionary // of list, if it has not grown since
	slots    []int32     // open-addressed: code+1, or 0 if free
	prints   []uint64    // of each code's text
	seed     maphash.Seed
	salt     uint64
	recoded  codemap.Cache[*Dictionary]
}

// Len returns the number of distinct texts.
func (in *Interner) Len() int { return in.list.Len() }

// Size returns the bytes that the interner holds.
func (in *Interner) Size() int {
	return cap(in.list.text) + 4*(cap(in.list.offsets)+len(in.slots)) + 8*cap(in.prints) + in.recoded.Size()
}

// Code returns the code of s, adding a copy of s if it is new.
func (in *Interner) Code(s string) int32 {
	if 4*in.Len() >= len(in.slots) {
		in.grow()
	}
	mark := in.fingerprint(s)
	slot := in.slot(s, mark)
	if *slot == 0 {
		in.list.add(s)
		in.prints = append(in.prints, mark)
		in.snapshot = nil
		*slot = int32(in.Len())
	}
	return *slot - 1
}

// maxShort is the longest text that its fingerprint identifies, as most symbols are.
const maxShort = 7

// fingerprint is a short text's bytes under its length, or a long one's hash under 0xff.
func (in *Interner) fingerprint(s string) uint64 {
	n := uint(len(s))
	switch {
	case n > maxShort:
		return maphash.String(in.seed, s) | 0xff<<56
	case n >= 4:
		return uint64(n)<<56 | firstFour(s[n-4:])<<(8*(n-4)) | firstFour(s)
	case n > 0:
		return uint64(n)<<56 | uint64(s[n-1])<<16 | uint64(s[n/2])<<8 | uint64(s[0])
	}
	return 0
}

func firstFour(s string) uint64 {
	return uint64(s[3])<<24 | uint64(s[2])<<16 | uint64(s[1])<<8 | uint64(s[0])
}

func (in *Interner) slot(s string, mark uint64) *int32 {
	const odd = 0x9e3779b97f4a7c15
	mask := uint64(len(in.slots) - 1)
	hi, lo := bits.Mul64(mark^in.salt, odd)
	for h := (hi ^ lo) * odd >> 32; ; h++ {
		slot := &in.slots[h&mask]
		if *slot == 0 || in.prints[*slot-1] == mark && (len(s) <= maxShort || in.list.Value(*slot-1) == s) {
			return slot
		}
	}
}

func (in *Interner) grow() {
	if in.slots == nil {
		in.list = Dictionary{offsets: []int32{0}, lineage: new(lineage)}
		in.seed = maphash.MakeSeed()
		in.salt = maphash.String(in.seed, "salt")
	}
	in.slots = make([]int32, max(16, 2*len(in.slots)))
	for code := range int32(in.Len()) {
		*in.slot(in.list.Value(code), in.prints[code]) = code + 1
	}
}

// Recode replaces codes of dict, in place, by the interner's codes for the same texts.
func (in *Interner) Recode(codes []int32, dict *Dictionary) {
	known := in.recoded.Bind(dict)
	for i, code := range codes {
		if known[code] == codemap.Unknown {
			in.recoded.Set(code, in.Code(dict.Value(code)))
		}
		codes[i] = known[code]
	}
}

// Dictionary returns the texts so far; one empty text if there are none. The
// dictionaries of one interner share their codes.
func (in *Interner) Dictionary() *Dictionary {
	if in.Len() == 0 {
		return blank
	}
	if in.snapshot == nil {
		snapshot := in.list
		in.snapshot = &snapshot
	}
	return in.snapshot
}
