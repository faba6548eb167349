package column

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
