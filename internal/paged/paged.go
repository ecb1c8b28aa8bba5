// Package paged is a list that grows without being copied. A long slice holds up
// to five times its length while append moves it and the collector lags, which
// no limit on memory could allow for.
package paged

const (
	pageBits = 8
	pageLen  = 1 << pageBits
)

// A List is a sequence that grows at its end. The zero List is empty.
type List[T any] struct {
	pages [][]T // the first grows as a slice does, so that a short list is small
	n     int
}

// Len returns the number of elements.
func (l *List[T]) Len() int { return l.n }

// At returns element i. The pointer is valid until the list grows.
func (l *List[T]) At(i int) *T { return &l.pages[i>>pageBits][i&(pageLen-1)] }

// Append adds an element and returns its position.
func (l *List[T]) Append(v T) int {
	page := l.n >> pageBits
	if page == len(l.pages) {
		l.pages = append(l.pages, make([]T, 0, min(l.n, pageLen)))
	}
	l.pages[page] = append(l.pages[page], v)
	l.n++
	return l.n - 1
}

// Extend adds a zero element and returns it, which saves copying a large one.
func (l *List[T]) Extend() *T {
	if i := l.n >> pageBits; i < len(l.pages) && len(l.pages[i]) < cap(l.pages[i]) {
		page := &l.pages[i]
		*page = (*page)[:len(*page)+1] // Reset has cleared it
		l.n++
		return &(*page)[len(*page)-1]
	}
	var zero T
	return l.At(l.Append(zero))
}

// AppendAll adds elements and returns the position of the first.
func (l *List[T]) AppendAll(values []T) int {
	for i := range values {
		l.Append(values[i])
	}
	return l.n - len(values)
}

// Read appends n elements, from first on, to dst.
func (l *List[T]) Read(dst []T, first, n int) []T {
	for i := range n {
		dst = append(dst, *l.At(first + i))
	}
	return dst
}

// Reset empties the list. It keeps its memory, but nothing that elements pointed to.
func (l *List[T]) Reset() {
	for i, page := range l.pages[:(l.n+pageLen-1)>>pageBits] {
		clear(page)
		l.pages[i] = page[:0]
	}
	l.n = 0
}
