//go:build !purego

package running

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go -C ../simd/gen run . -out ../../running/slide_amd64.s slide

// The assembly has the offsets of fields from the compiler. It also counts on these
// sizes and constants, on a block starting with its back, and on two pairs of fields.
var (
	_ [128]byte = [unsafe.Sizeof(block{})]byte{}
	_ [40]byte  = [unsafe.Sizeof(summary{})]byte{}
	_ [0]byte   = [unsafe.Offsetof(block{}.back)]byte{}
	_ [8]byte   = [unsafe.Offsetof(summary{}.sum) - unsafe.Offsetof(summary{}.n)]byte{}
	_ [8]byte   = [unsafe.Offsetof(summary{}.squares) - unsafe.Offsetof(summary{}.offsets)]byte{}
	_ [32]byte  = [chunk]byte{}
	_ [8]byte   = [lookAhead]byte{}
	_ [0]byte   = [missing - 0x7ff8_dead_0000_0001]byte{}
)

//go:noescape
func slideAVX(blocks *block, p *stretch, row int, sign float64) int

func (f *fused) slideFast(p *stretch, row int) int {
	if !cpu.X86.HasAVX {
		return f.slide(p, row)
	}
	return slideAVX(&f.blocks[0], p, row, f.sign())
}

//go:noescape
func tallyBackAVX(tallies *summary, values *float64, n int, total *summary, origin, sign float64)

func tallyBackFast(tallies []summary, values []float64, total *summary, origin, sign float64) {
	if !cpu.X86.HasAVX {
		tallyBack(tallies, values, total, origin, sign)
		return
	}
	tallyBackAVX(&tallies[0], &values[0], len(values), total, origin, sign)
}

//go:noescape
func sumDistancesAVX2(xs *float64, n int, last, share float64) (offset, distances float64)

func sumDistancesFast(xs []float64, last, share float64) (offset, distances float64) {
	if !cpu.X86.HasAVX2 || len(xs) < 4 {
		return sumDistances(xs, last, share)
	}
	return sumDistancesAVX2(&xs[0], len(xs), last, share)
}
