package graph

const (
	pageBits = 12
	pageLen  = 1 << pageBits
)

// pages holds something for each node. A trace of millions of nodes is never copied,
// and a small graph is small, since the first page grows by steps.
type pages[T any] struct {
	all  [][]T
	room Ref // the number of elements
}

// grow adds some elements, which are zero.
func (p *pages[T]) grow() {
	if len(p.all) == 0 {
		p.all = append(p.all, nil)
	} else if p.room >= pageLen {
		p.all, p.room = append(p.all, make([]T, pageLen)), p.room+pageLen
		return
	}
	first := p.all[0]
	if p.room = max(4*p.room, 16); int(p.room) <= cap(first) {
		p.all[0] = first[:p.room]
		clear(p.all[0][len(first):])
	} else {
		p.all[0] = append(make([]T, 0, p.room), first...)[:p.room]
	}
}

// reset leaves no elements, and keeps the memory of the first page.
func (p *pages[T]) reset() {
	if p.room > 0 {
		p.all, p.room = append(p.all[:0], p.all[0][:0]), 0
	}
}
