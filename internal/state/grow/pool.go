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
	if p.hand < len(p.free) && p.free[p.hand] != 0 {
		word := p.free[p.hand]
		p.free[p.hand], p.used = word&(word-1), p.used+1
		return int32(p.hand<<6 | bits.TrailingZeros64(word))
	}
	if p.size&63 != 0 && !p.worthSweeping() {
		p.size, p.used = p.size+1, p.used+1
		return int32(p.size - 1)
	}
	offer := p.Offer()
	number := offer.Take()
	p.Accept(offer)
	return number
}

// An Offer is the next few numbers that a pool would hand out, for a loop that makes no call.
type Offer struct {
	base          int32
	offered, left uint64 // a bit per number
}

// Empty reports whether all have been taken.
func (o Offer) Empty() bool { return o.left == 0 }

// Limit returns a bound on the numbers.
func (o Offer) Limit() int { return int(o.base) + 64 }

// Take returns the next number.
func (o *Offer) Take() int32 {
	number := o.base | int32(bits.TrailingZeros64(o.left))
	o.left &= o.left - 1
	return number
}

// Offer returns an offer that is not empty. Nothing may change the pool until Accept.
func (p *Pool) Offer() Offer {
	if (p.hand == len(p.free) || p.free[p.hand] == 0) && !p.sweep() {
		unused := ^uint64(0) << (p.size & 63)
		return Offer{int32(p.size &^ 63), unused, unused}
	}
	return Offer{int32(p.hand << 6), p.free[p.hand], p.free[p.hand]}
}

// Accept puts the numbers that have been taken from an offer in use.
func (p *Pool) Accept(o Offer) {
	taken := bits.OnesCount64(o.offered ^ o.left)
	p.used += taken
	if int(o.base)+bits.TrailingZeros64(o.offered) < p.size {
		p.free[p.hand] = o.left
		return
	}
	p.size += taken
	if p.size > 64*len(p.free) {
		p.free = append(p.free, 0)
	}
}

// worthSweeping is false if only a few numbers among many are free.
func (p *Pool) worthSweeping() bool { return p.size-p.used > p.size>>4 }

// sweep moves the hand to a free number, if that is worth the search.
func (p *Pool) sweep() bool {
	if !p.worthSweeping() {
		return false
	}
	for p.hand >= len(p.free) || p.free[p.hand] == 0 {
		p.hand = (p.hand + 1) % len(p.free)
	}
	return true
}

// Fill is Take for each element of numbers.
func (p *Pool) Fill(numbers []int32) {
	for len(numbers) > 0 {
		offer := p.Offer()
		n := min(len(numbers), bits.OnesCount64(offer.left))
		base, left := offer.base, offer.left
		for i := range numbers[:n] {
			numbers[i], left = base|int32(bits.TrailingZeros64(left)), left&(left-1)
		}
		offer.left, numbers = left, numbers[n:]
		p.Accept(offer)
	}
}

// Put takes back a number that is in use.
func (p *Pool) Put(number int32) {
	p.free[number>>6] |= 1 << (number & 63)
	p.used--
}

// PutAll is Put for each of numbers.
func (p *Pool) PutAll(numbers []int32) {
	free := p.free
	for _, number := range numbers {
		free[number>>6] |= 1 << (number & 63)
	}
	p.used -= len(numbers)
}

// Reclaim is PutAll for numbers that may be free already, or listed twice. It is quickest if
// they rise, since neighbours are gathered in a register.
func (p *Pool) Reclaim(numbers []int32) {
	for i := 0; i < len(numbers); {
		word, freed := numbers[i]>>6, uint64(0)
		for ; i < len(numbers) && numbers[i]>>6 == word; i++ {
			freed |= 1 << (numbers[i] & 63)
		}
		p.used -= bits.OnesCount64(freed &^ p.free[word])
		p.free[word] |= freed
	}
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
