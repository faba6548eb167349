package running

// Offsets accumulates a variance with no division: it sums the values' distances
// from the first one added, and their squares. That origin is itself in the
// window, so equal values give exactly 0, and cancellation costs at most a factor
// of N. This suits a frame of rows; the others have no bound on N, and use
// Welford's method. It is here because fused windows share its arithmetic.
type Offsets struct{ N, Origin, Sum, Squares float64 }

// Add returns a with x added.
func (a Offsets) Add(x float64) Offsets {
	if a.N == 0 {
		a.Origin = x
	}
	return a.addOffset(x)
}

// addOffset is Add where the origin is already set.
func (a Offsets) addOffset(x float64) Offsets {
	d := x - a.Origin
	return Offsets{a.N + 1, a.Origin, a.Sum + d, a.Squares + float64(d*d)}
}

// Merge moves a to b's origin, and adds them up. Neither is empty.
func (a Offsets) Merge(b Offsets) Offsets {
	d := a.Origin - b.Origin
	moved := a.Sum + float64(a.N*d)
	return Offsets{a.N + b.N, b.Origin, moved + b.Sum, a.Squares + float64(d*(a.Sum+moved)) + b.Squares}
}

// Scatter returns N times the sum of squares about the mean.
func (a Offsets) Scatter() float64 {
	scatter := float64(a.N*a.Squares) - float64(a.Sum*a.Sum)
	if scatter < 0 {
		return 0
	}
	return scatter
}
