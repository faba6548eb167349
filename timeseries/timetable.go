package timeseries

// A timetable is a heap of the visits that the common clock owes to keys. A
// visit that is no longer needed is left in it, and does no harm. It is not a
// container/heap, which would allocate for each.
type timetable []visit

type visit struct {
	at    int64
	group int32
}

// next returns the time of the first visit.
func (t timetable) next() int64 {
	if len(t) == 0 {
		return never
	}
	return t[0].at
}

func (t *timetable) push(v visit) {
	heap := append(*t, v)
	i := len(heap) - 1
	for ; i > 0 && v.at < heap[(i-1)/2].at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i], *t = v, heap
}

func (t *timetable) pop() visit {
	heap, n := *t, len(*t)-1
	first, last, i := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].at < heap[child].at {
			child++
		}
		if last.at <= heap[child].at {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *t = last, heap[:n]
	return first
}
