package loop

import "slices"

// A history records who has touched which cells of each buffer, where "who" is
// a number of the caller's, such as a statement's position. It keeps the latest
// few touches apart and merges the others, so a query takes constant time and
// errs towards an overlap.
type history struct {
	touches [][]touch // by buffer
	depth   int
}

// A touch is a range of cells, and the range of numbers that touched some of them.
type touch struct{ lo, hi, first, last int32 }

func (p *Program) newHistory() history {
	return history{make([][]touch, len(p.Buffers)), p.For().HistoryDepth}
}

func (h history) add(a Access, by int) {
	list, t := h.touches[a.Buf], touch{a.Lo, a.Hi, int32(by), int32(by)}
	if slices.Contains(list, t) {
		return
	}
	if len(list) == h.depth {
		x, y := list[0], list[1]
		list[1] = touch{min(x.lo, y.lo), max(x.hi, y.hi), min(x.first, y.first), max(x.last, y.last)}
		list = slices.Delete(list, 0, 1)
	}
	h.touches[a.Buf] = append(list, t)
}

// latest returns the largest number that may have touched a, or −1.
func (h history) latest(a Access) int {
	_, last := h.between(a)
	return last
}

// only reports whether no number but by can have touched a.
func (h history) only(a Access, by int) bool {
	first, last := h.between(a)
	return first == by && last == by
}

func (h history) between(a Access) (first, last int) {
	first, last = -1, -1
	for _, t := range h.touches[a.Buf] {
		if t.lo < a.Hi && a.Lo < t.hi {
			if last < 0 || int(t.first) < first {
				first = int(t.first)
			}
			last = max(last, int(t.last))
		}
	}
	return first, last
}
