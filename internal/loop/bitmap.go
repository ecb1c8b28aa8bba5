package loop

import "math/bits"

// A bitmap is a set of cells.
type bitmap []uint64

func newBitmap(n int) bitmap { return make(bitmap, (n+63)/64) }

// set adds the cells [lo, hi).
func (b bitmap) set(lo, hi int32) {
	for lo < hi {
		n := min(hi-lo, 64-lo&63)
		b[lo>>6] |= ^uint64(0) >> (64 - n) << (lo & 63)
		lo += n
	}
}

// clear removes the cells [lo, hi).
func (b bitmap) clear(lo, hi int32) {
	for lo < hi {
		n := min(hi-lo, 64-lo&63)
		b[lo>>6] &^= ^uint64(0) >> (64 - n) << (lo & 63)
		lo += n
	}
}

// find returns the first cell in [lo, hi) that is in the set or not, as asked,
// and hi if there is none.
func (b bitmap) find(lo, hi int32, in bool) int32 {
	for ; lo < hi; lo = lo | 63 + 1 {
		word := b[lo>>6]
		if !in {
			word = ^word
		}
		if word >>= lo & 63; word != 0 {
			return min(hi, lo+int32(bits.TrailingZeros64(word)))
		}
	}
	return hi
}

// runs returns the length and the start of each run of cells in [lo, hi) that
// are in the set or not, as asked.
func (b bitmap) runs(lo, hi int32, in bool) (counts, starts []int32) {
	for first := b.find(lo, hi, in); first < hi; {
		end := b.find(first, hi, !in)
		counts, starts = append(counts, end-first), append(starts, first)
		first = b.find(end, hi, in)
	}
	return counts, starts
}
