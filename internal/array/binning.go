package array

import "slices"

// A Binning is a way to compute a histogram. Each has its own form of the
// indices, a table that the caller fills on every call.
type Binning int

// The binnings.
const (
	// byAdding adds each element to its bin. The table has the bin of each,
	// which for one that is ignored is a spare bin after the last.
	byAdding Binning = iota
	// byPicking finds the least or greatest of each bin. The table is as for byAdding.
	byPicking
	// byLast takes each bin's last element. The table has that of each, or −1.
	byLast
	// bySorting scans the elements in the order of their bins, which keeps every
	// running value for the reverse pass. The table has the elements in that order;
	// then for each the bin that it starts, or −1, or ignored; then each bin's last, or −1.
	bySorting
)

const ignored = -2

// Binning returns the best way for an operator.
func (o *Operator) Binning() Binning {
	switch {
	case o.every(o.adds):
		return byAdding
	case o.every(o.picks):
		return byPicking
	case slices.Equal(o.Combined, o.Mapped) && !o.checks():
		return byLast
	}
	return bySorting
}

// TableLen returns the length of the table for n elements.
func (how Binning) TableLen(n, bins int) int {
	return [...]int{byAdding: n, byPicking: n, byLast: bins, bySorting: 2*n + bins}[how]
}

// Fill fills the table. Indices out of range are ignored.
func (how Binning) Fill(table []float64, indices []int, bins int) {
	switch how {
	case byAdding, byPicking:
		table = table[:len(indices)]
		for j, k := range indices {
			table[j] = float64(int(min(uint(k), uint(bins))))
		}
	case byLast:
		fill(table, -1)
		for j, k := range indices {
			if uint(k) < uint(bins) {
				table[k] = float64(j)
			}
		}
	default:
		sortByBin(table, indices, bins)
	}
}

func fill(cells []float64, v float64) {
	for i := range cells {
		cells[i] = v
	}
}

// sortByBin is a counting sort. Ignored elements come last.
func sortByBin(table []float64, indices []int, bins int) {
	n := len(indices)
	order, starts, next := table[:n], table[n:2*n], table[2*n:]
	clear(next)
	for _, k := range indices {
		if uint(k) < uint(bins) {
			next[k]++
		}
	}
	fill(starts, -1)
	used := 0
	for k, count := range next {
		if next[k] = -1; count > 0 {
			starts[used], next[k] = float64(k), float64(used-1)
			used += int(count)
		}
	}
	fill(starts[used:], ignored)
	for j, k := range indices {
		if uint(k) < uint(bins) {
			next[k]++
			order[int(next[k])] = float64(j)
		} else {
			order[used] = float64(j)
			used++
		}
	}
}
