//go:build !purego

package running

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// The assembly counts on these sizes, and on a block starting with its back.
var (
	_ [128]byte = [unsafe.Sizeof(block{})]byte{}
	_ [40]byte  = [unsafe.Sizeof(summary{})]byte{}
	_ [0]byte   = [unsafe.Offsetof(block{}.back)]byte{}
)

//go:noescape
func glideAVX(blocks *block, p *stretch, row int, sign float64) int

func (f *fused) glideFast(p *stretch, row int) int {
	if !cpu.X86.HasAVX {
		return f.glide(p, row)
	}
	return glideAVX(&f.blocks[0], p, row, f.sign())
}

//go:noescape
func tallyBackAVX(tallies *summary, values []float64, total *summary, origin, sign float64)

func tallyBackFast(tallies []summary, values []float64, total *summary, origin, sign float64) {
	if !cpu.X86.HasAVX {
		tallyBack(tallies, values, total, origin, sign)
		return
	}
	tallyBackAVX(&tallies[0], values, total, origin, sign)
}
