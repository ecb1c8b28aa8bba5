package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A Binning is a way to compute a histogram. Each has its own form of the
// indices, a table that the caller fills on every call.
type Binning int

// The binnings.
const (
	// byAdding adds each element to its bin. The table has the bin of each, or −1.
	byAdding Binning = iota
	// byLast takes each bin's last element. The table has that of each, or −1.
	byLast
	// bySorting scans the elements in the order of their bins, which keeps every
	// running value for the reverse pass. The table has the elements in that order;
	// then for each the bin that it starts, or −1; then each bin's last, or −1.
	bySorting
)

// Binning returns the best way for an operator.
func (o *Operator) Binning() Binning {
	adds := true
	for k := range o.Mapped {
		adds = adds && o.Adds(k)
	}
	switch {
	case adds:
		return byAdding
	case slices.Equal(o.Combined, o.Mapped):
		return byLast
	}
	return bySorting
}

// TableLen returns the length of the table for n elements.
func (how Binning) TableLen(n, bins int) int {
	return [...]int{byAdding: n, byLast: bins, bySorting: 2*n + bins}[how]
}

// Fill fills the table. Indices out of range are ignored.
func (how Binning) Fill(table []float64, indices []int, bins int) {
	switch how {
	case byAdding:
		for j, k := range indices {
			if uint(k) >= uint(bins) {
				k = -1
			}
			table[j] = float64(k)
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

// sortByBin is a counting sort. Ignored elements come last, each as if it
// started bin 0, and no bin ends with one.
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
	clear(starts[used:])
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

// Histogram returns the routine that combines each element into its bin. The
// last two operands are the bins, as [components bins columns…], and the table.
func Histogram(b *Builder, o *Operator, bins int) *Routine {
	f, table := b.folder(o), b.In[len(b.In)-1]
	dst, start := f.results(bins), f.components(b.In[len(b.In)-2], []int{bins, f.columns})
	if how := o.Binning(); o.N == 0 || bins*f.columns == 0 {
		for k := range dst {
			b.copy(dst[k], start[k])
		}
	} else if how == byAdding {
		f.addToBins(dst, start, table)
	} else if how == byLast {
		f.perBin(dst, start, table, func(g body, cell, element graph.Ref) []graph.Ref {
			in := f.inliner(g, o, f.elementAt(g, cell, element))
			values := make([]graph.Ref, len(dst))
			for k := range values {
				values[k] = in.value(o.Mapped[k])
			}
			f.check(in)
			return values
		})
	} else {
		f.scanBins(dst, start, table)
	}
	return f.finish()
}

// column returns the view that gives the column of each of so many rows.
func (f *folder) column(rows int) Value { return Dense(loop.NoBuffer, 0, f.columns).repeat(0, rows) }

// cellOf returns whether a table's entry is not −1, and the row and cell that it
// names, which for −1 are in row 0.
func (f *folder) cellOf(g body, entry, column graph.Ref) (valid, row, cell graph.Ref) {
	valid = g.Do(prims.Step, entry, g.Const(0))
	row = g.Do(prims.Where, valid, entry, g.Const(0))
	if cell = row; f.columns > 1 {
		cell = g.Do(prims.MulAdd, row, g.Const(float64(f.columns)), column)
	}
	return valid, row, cell
}

// elementAt returns the way to load the element with a computed number and cell.
func (f *folder) elementAt(g body, cell, number graph.Ref) func(source int) graph.Ref {
	return func(source int) graph.Ref {
		if source == FromIndex {
			return number
		}
		return g.LoadAt(g.anywhere(f.In[source]), cell)
	}
}

func (f *folder) addToBins(dst, start []Value, table Value) {
	for k := range dst {
		f.add(dst[k], start[k])
	}
	f.vector([]Value{table.repeat(1, f.columns), f.column(f.o.N)}, func(in *inliner, accesses []loop.Access) {
		valid, _, cell := f.cellOf(in.body, in.Load(accesses[0]), in.Load(accesses[1]))
		for k := range dst {
			in.WriteAt(in.anywhere(dst[k]), vm.AddTo, in.Do(prims.Where, valid, in.value(f.o.Mapped[k]), in.Const(0)), cell)
		}
		f.check(in)
	})
}

// perBin gives each bin the value of the row that a table names, or else its start.
func (f *folder) perBin(dst, start []Value, table Value, value func(g body, cell, row graph.Ref) []graph.Ref) {
	views := slices.Concat([]Value{table.repeat(1, f.columns), f.column(table.Size())}, start, dst)
	f.nest(views, 2+len(start), func(g body, accesses []loop.Access) {
		valid, row, cell := f.cellOf(g, g.in[0], g.in[1])
		for k, v := range value(g, cell, row) {
			g.Write(accesses[len(g.in)+k], vm.Store, g.Do(prims.Where, valid, v, g.in[2+k]))
		}
	})
}

func (f *folder) scanBins(dst, start []Value, table Value) {
	n, s := f.o.N, f.scanner()
	running := f.components(f.temp(len(dst), n, f.columns), []int{n, f.columns})
	entry := func(first int) graph.Ref { return s.Load(s.down(table.narrow(0, first, n).repeat(1, f.columns))) }
	column := s.Load(s.down(f.column(n)))
	_, number, cell := f.cellOf(s.body, entry(0), column)
	s.element = f.elementAt(s.body, cell, number)
	starts, _, bin := f.cellOf(s.body, entry(n), column)
	for k, carried := range s.carried {
		s.left = append(s.left, s.Do(prims.Where, starts, s.LoadAt(s.anywhere(start[k]), bin), carried))
	}
	for k, carried := range s.carried {
		y := s.value(f.o.Combined[k])
		s.Write(s.down(running[k]), vm.Store, y)
		s.SetNext(carried, y, loop.Access{})
	}
	f.check(s.inliner)
	f.Append(s.Finish())
	f.perBin(dst, start, table.narrow(0, 2*n, table.Size()-2*n), func(g body, cell, _ graph.Ref) (values []graph.Ref) {
		for _, v := range running {
			values = append(values, g.LoadAt(g.anywhere(v), cell))
		}
		return values
	})
}
