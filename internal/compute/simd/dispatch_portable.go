//go:build !amd64 || purego

package simd

func detect() level { return portable }

func (level) gather64Blocks(_, _ []int64, _ []int32) int                     { return 0 }
func (level) gather32Blocks(_, _, _ []int32) int                             { return 0 }
func (level) compact64Blocks(*Compactor, []byte, int)                        {}
func (level) compact32Blocks(_, _ []int32, _ []byte) (done, kept int)        { return 0, 0 }
func (level) between32Blocks(_ []byte, _ []int32, _, _ int32) int            { return 0 }
func (level) maxUint32Blocks([]int32) (done int, top uint32)                 { return 0, 0 }
func (level) doublesBlocks(_ Operation, _, _, _ []float64) int               { return 0 }
func (level) sqrtBlocks(_, _ []float64) int                                  { return 0 }
func (level) logsBlocks(_, _ []float64) int                                  { return 0 }
func (level) expsBlocks(_, _ []float64) int                                  { return 0 }
func (level) longsBlocks(_ Operation, _, _, _ []int64) (done int, over bool) { return 0, false }
func (level) compareDoublesBlocks(_ Relation, _ []byte, _, _ []float64) int  { return 0 }
func (level) compareLongsBlocks(_ Relation, _ []byte, _, _ []int64) int      { return 0 }

func (level) candlesBlocks(_ []Candle, _ []int32, _ []float64, _, _ []int64) int { return 0 }
func (level) prefetchBlocks([]int64)                                             {}
func (level) sortedBlocks([]int64) (done int, sorted bool)                       { return 0, true }
func (level) weave64Blocks(_, _, _ [][]int64, _ []byte) (done, fromB int)        { return 0, 0 }
func (level) weave32Blocks(_, _, _ []int32, _ []byte) (done, fromB int)          { return 0, 0 }

func (level) compareResultsBlocks(_ Operation, _ Relation, _ []byte, _, _, _ []float64) int { return 0 }

func (level) mergeChains(mask []byte, a, b []int64, heads *[chains]head) {
	mergeInStep(mask, a, b, heads)
}
