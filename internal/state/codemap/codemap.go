// Package codemap remembers what each code of a dictionary stands for, so that
// a symbol is hashed once per dictionary and not once per row.
package codemap

// Unknown marks a code that has not been looked up yet.
const Unknown = -1

// Dictionary is what a Cache needs of column.Dictionary, which it cannot import.
type Dictionary[D any] interface {
	comparable
	Len() int
	SharesCodes(other D) bool
}

// Cache maps the codes of one dictionary at a time to non-negative numbers.
// Changing the dictionary costs as much as the entries that were set, however
// large either dictionary is. The zero value is ready to use.
type Cache[D Dictionary[D]] struct {
	dict    D
	entries []int32
	touched []int32
}

// Bind returns the entries for d's codes. Write to them through Set.
func (c *Cache[D]) Bind(d D) []int32 {
	if c.dict != d {
		c.rebind(d)
	}
	return c.entries
}

func (c *Cache[D]) rebind(d D) {
	if !d.SharesCodes(c.dict) {
		c.Clear()
	}
	c.dict = d
	for range d.Len() - len(c.entries) {
		c.entries = append(c.entries, Unknown)
	}
}

// Dictionary returns the one that was last bound.
func (c *Cache[D]) Dictionary() D { return c.dict }

// Set records what code, which was Unknown, stands for.
func (c *Cache[D]) Set(code, value int32) {
	c.entries[code] = value
	c.touched = append(c.touched, code)
}

// AppendUnknown appends the first row of each distinct code whose entry is Unknown, given
// each row's code and entry.
func (c *Cache[D]) AppendUnknown(rows, codes, entries []int32) []int32 {
	const listed = Unknown - 1
	from, known := len(rows), c.entries
	for row, entry := range entries {
		if entry == Unknown && known[codes[row]] == Unknown {
			known[codes[row]], rows = listed, append(rows, int32(row))
		}
	}
	for _, row := range rows[from:] {
		known[codes[row]] = Unknown
	}
	return rows
}

// Clear makes every code Unknown.
func (c *Cache[D]) Clear() {
	for _, code := range c.touched {
		c.entries[code] = Unknown
	}
	c.touched = c.touched[:0]
}

// Size returns the bytes that the cache holds.
func (c *Cache[D]) Size() int { return 4 * (cap(c.entries) + cap(c.touched)) }
