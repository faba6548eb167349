package reactive

import (
	"math"
	"time"

	"github.com/weir/weir/internal/compute/running"
)

const runsPerDeal = 16

// A dealer gives each worker a range of keys, and moves the borders between them
// until all finish together. That allows for busy keys, slow cores and a worker's
// other duties alike. Who computes a key changes no result.
type dealer struct {
	borders []float64       // worker i has the keys from borders[i] to borders[i+1]
	took    []time.Duration // by worker, in the last run
	loads   []float64       // by worker: its parts of each run's time, added up
	runs    int
	moved   []float64
}

func newDealer(workers, keys int) dealer {
	d := dealer{took: make([]time.Duration, workers), loads: make([]float64, workers)}
	for i := range workers + 1 {
		d.borders = append(d.borders, float64(i*keys)/float64(workers))
	}
	return d
}

// keysOf returns a worker's range. The last also has all keys that are yet to come.
func (d *dealer) keysOf(worker int) (from, to int32) {
	border := func(i int) int32 {
		if i == len(d.loads) {
			return math.MaxInt32
		}
		return int32(math.Round(d.borders[i]/running.KeyGroup)) * running.KeyGroup
	}
	return border(worker), border(worker + 1)
}

// observe takes note of took, and reports whether it has dealt again. Every run
// counts the same, so one in which a thread was interrupted does little harm.
func (d *dealer) observe(keys int) bool {
	var total float64
	for _, took := range d.took {
		total += float64(took + 1) // a coarse clock may show no time at all
	}
	for i, took := range d.took {
		d.loads[i] += float64(took+1) / total
	}
	if d.runs++; d.runs < runsPerDeal {
		return false
	}
	d.deal(keys)
	clear(d.loads)
	d.runs = 0
	return true
}

// deal moves each border half way to where it would be right if each worker's load
// were spread evenly over its keys.
func (d *dealer) deal(keys int) {
	workers := len(d.loads)
	d.borders[workers] = float64(keys)
	d.moved = append(d.moved[:0], d.borders...)
	over, before := 0, 0.0 // the worker in whose range a border belongs, and the load of those before it
	for i := 1; i < workers; i++ {
		wanted := float64(i*runsPerDeal) / float64(workers)
		for ; before+d.loads[over] < wanted; over++ {
			before += d.loads[over]
		}
		from, to := d.borders[over], d.borders[over+1]
		d.moved[i] = (d.borders[i] + from + (to-from)*(wanted-before)/d.loads[over]) / 2
	}
	d.borders, d.moved = d.moved, d.borders
}
