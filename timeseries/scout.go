package timeseries

// scoutRows is how far scout looks ahead.
const scoutRows = 128

// scout reads the state that the next rows which fit no lane are about to need, does
// nothing with it, and returns how many rows it has looked at.
//
// Windows tend to close in bursts, when that state has long left the cache. In the
// code that applies the rows, each miss would wait for the one before. Here they
// overlap, since each loop follows one pointer further than the last.
func (e *engine) scout(ids []int32, times []int64) int {
	ids = ids[:min(len(ids), scoutRows)]
	var misfits [scoutRows]int32
	n := 0
	for i, id := range ids {
		if misfits[n%scoutRows] = id; !e.lanes[id].fits(times[i]) {
			n++
		}
	}
	var sum int64
	for _, id := range misfits[:n] {
		g := &e.groups[id]
		sum += int64(g.windows.head+g.panes.head) + g.due + g.filling.next.start
	}
	var oldest [scoutRows]*window
	for i, id := range misfits[:n] {
		g := &e.groups[id]
		if windows := g.windows.all(); len(windows) > 0 {
			oldest[i], sum = windows[0].item, sum+windows[len(windows)-1].start
		}
		if panes := g.panes.all(); len(panes) > 0 {
			sum += panes[0].item.peek() + panes[len(panes)-1].item.peek()
		}
	}
	for _, w := range oldest[:n] {
		if w != nil {
			sum += w.peek()
		}
	}
	for _, w := range oldest[:n] {
		if w != nil && w.pane != nil {
			sum += w.pane.peek()
		}
	}
	if !e.rolling {
		for _, w := range e.windows.next(n) {
			sum += w.peek()
		}
		for _, p := range e.panes.next(n) {
			sum += p.peek()
		}
	}
	e.scouted = sum
	return len(ids)
}

// peek reads from each of a window's cache lines.
func (w *window) peek() int64 { return w.start + int64(w.pending) }

// peek reads from each of a pane's cache lines.
func (p *pane) peek() int64 { return int64(p.slot+p.joined) + int64(cap(p.marks)) }
