package grow

import "math/bits"

// Pool hands out the numbers that index flat state, from 0, and takes them back.
// The zero value is ready to use.
//
// Free numbers are found by a clock sweep over a bitmap. Things that come and go in
// order then keep neighbouring numbers, and their state is walked in order. From a
// stack the numbers would in time be shuffled, and every row would miss the cache.
type Pool struct {
	free       []uint64 // a bit per number
	size, used int
	hand       int // the word that is being handed out
}

// Cap returns a bound on the numbers so far: the length for slices indexed by them.
func (p *Pool) Cap() int { return p.size }

// Len returns how many numbers are in use.
func (p *Pool) Len() int { return p.used }

// Has reports whether a number below Cap is in use.
func (p *Pool) Has(number int32) bool { return p.free[number>>6]>>(number&63)&1 == 0 }

// Size returns the bytes that the pool holds.
func (p *Pool) Size() int { return Bytes(p.free) }

// Take returns a number that is not in use.
func (p *Pool) Take() int32 {
	p.used++
	if (p.hand == len(p.free) || p.free[p.hand] == 0) && !p.sweep() {
		if p.size&63 == 0 {
			p.free = append(p.free, 0)
		}
		p.size++
		return int32(p.size - 1)
	}
	word := p.free[p.hand]
	p.free[p.hand] = word & (word - 1)
	return int32(p.hand<<6 | bits.TrailingZeros64(word))
}

// sweep moves the hand to a free number. A few among many are not worth the search.
func (p *Pool) sweep() bool {
	if p.size-p.used+1 <= p.size/16 {
		return false
	}
	for p.hand >= len(p.free) || p.free[p.hand] == 0 {
		p.hand = (p.hand + 1) % len(p.free)
	}
	return true
}

// Fill is Take for each element of numbers.
func (p *Pool) Fill(numbers []int32) {
	for i := 0; i < len(numbers); {
		numbers[i] = p.Take()
		i++
		word, base, from := p.free[p.hand], int32(p.hand<<6), i
		for ; word != 0 && i < len(numbers); word &= word - 1 {
			numbers[i] = base | int32(bits.TrailingZeros64(word))
			i++
		}
		p.free[p.hand], p.used = word, p.used+i-from
	}
}

// Put takes back a number that is in use.
func (p *Pool) Put(number int32) {
	p.free[number>>6] |= 1 << (number & 63)
	p.used--
}

// PutAll is Put for each of numbers.
func (p *Pool) PutAll(numbers []int32) {
	for _, number := range numbers {
		p.free[number>>6] |= 1 << (number & 63)
	}
	p.used -= len(numbers)
}

// InUse returns the numbers that are in use, in rising order.
func (p *Pool) InUse() []int32 {
	numbers := make([]int32, 0, p.used)
	for number := range int32(p.size) {
		if p.Has(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
