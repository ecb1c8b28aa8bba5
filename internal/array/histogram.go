package array

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// Histogram returns the routine that combines each element into its bin. The
// last two operands are the bins, as [components bins columns…], and the table.
func Histogram(b *Builder, o *Operator, bins int) *Routine {
	f, table := b.folder(o), b.In[len(b.In)-1]
	dst, start := f.results(bins), f.components(b.In[len(b.In)-2], []int{bins, f.columns})
	switch how := o.Binning(); {
	case o.N == 0 || bins*f.columns == 0:
		f.checkElements()
		for k := range dst {
			b.copy(dst[k], start[k])
		}
	case how == byAdding:
		f.addToBins(dst, start, table)
	case how == byPicking:
		f.checkElements()
		for k := range dst {
			f.pickInBins(k, dst[k], start[k], table)
		}
	case how == byLast:
		f.checkElements()
		f.perBin(dst, start, table, func(g body, cell, element graph.Ref) []graph.Ref {
			return f.inliner(g, o, f.elementAt(g, cell, element)).values(o.Mapped)
		})
	default:
		f.scanBins(dst, start, table)
	}
	return f.finish()
}

// column returns the view that gives the column of each of so many rows.
func (f *folder) column(rows int) Value { return Dense(loop.NoBuffer, 0, f.columns).repeat(0, rows) }

// cellOf returns whether a table's entry is not negative, and the row and cell
// that it names, which otherwise are in row 0.
func (f *folder) cellOf(g body, entry, column graph.Ref) (valid, row, cell graph.Ref) {
	valid = g.Do(prims.Step, entry, g.Const(0))
	row = g.Do(prims.Where, valid, entry, g.Const(0))
	return valid, row, f.cellAt(g, row, column)
}

func (f *folder) cellAt(g body, row, column graph.Ref) graph.Ref {
	if f.columns == 1 {
		return row
	}
	return g.Do(prims.MulAdd, row, g.Const(float64(f.columns)), column)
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
	bins := dst[0].Dims[0]
	sums := f.temps(bins+1, f.columns)
	f.vector([]Value{table.repeat(1, f.columns), f.column(f.o.N)}, func(in *inliner, accesses []loop.Access) {
		cell := f.cellAt(in.body, in.Load(accesses[0]), in.Load(accesses[1]))
		for k := range dst {
			in.WriteAt(in.anywhere(sums[k]), loop.AddTo, in.value(f.o.Mapped[k]), cell)
		}
		f.checkMap(in)
	})
	for k := range dst {
		f.each(dst[k], loop.Store, applying(prims.Add), start[k], sums[k].narrow(0, 0, bins))
	}
}

// component returns component k of every element, as an array.
func (f *folder) component(k int) Value {
	if source, ok := f.o.operand(k); ok {
		return f.source(source)
	}
	values := f.temp(f.o.N, f.columns)
	f.vector([]Value{values}, func(in *inliner, accesses []loop.Access) {
		in.Write(accesses[0], loop.Store, in.value(f.o.Mapped[k]))
	})
	return values
}

// pickInBins finds the winner among the elements of each bin, as extreme does,
// and lets it alone meet the bin's start. The elements are compared twice, so
// they are stored: two loops need not round a map alike.
func (f *folder) pickInBins(k int, dst, start, table Value) {
	op, x, inf := f.o.traced(f.o.Combined[k]).Op, f.component(k), math.Inf(1)
	reduce := func(mode loop.Mode, worst float64, term func(g body, value, cell, row graph.Ref) graph.Ref) Value {
		bins := f.filled(worst, dst.Dims[0]+1, f.columns)
		f.grid([]Value{table.repeat(1, f.columns), f.column(f.o.N), x, f.source(FromIndex)}, 4, func(g body, _ []loop.Access) {
			cell := f.cellAt(g, g.in[0], g.in[1])
			g.WriteAt(g.anywhere(bins), mode, term(g, g.in[2], cell, g.in[3]), cell)
		})
		return bins
	}
	mode, worst := loop.MinTo, inf
	if op == prims.Max {
		mode, worst = loop.MaxTo, -inf
	}
	best := reduce(mode, worst, func(_ body, value, _, _ graph.Ref) graph.Ref { return value })
	winner := reduce(loop.MinTo, inf, func(g body, value, cell, row graph.Ref) graph.Ref {
		return rank(g, value, g.LoadAt(g.anywhere(best), cell), row)
	})
	f.each(dst, loop.Store, func(g body) graph.Ref {
		entry := g.Do(prims.Where, g.Do(prims.Less, g.in[0], g.Const(inf)), ranked(g, g.in[0]), g.Const(-1))
		valid, _, cell := f.cellOf(g, entry, g.in[1])
		return g.Do(prims.Where, valid, g.Do(op, g.in[2], g.LoadAt(g.anywhere(x), cell)), g.in[2])
	}, winner.narrow(0, 0, dst.Dims[0]), f.column(dst.Dims[0]), start)
}

// perBin gives each bin the value of the row that a table names, or else its start.
func (f *folder) perBin(dst, start []Value, table Value, value func(g body, cell, row graph.Ref) []graph.Ref) {
	views := slices.Concat([]Value{table.repeat(1, f.columns), f.column(table.Size())}, start, dst)
	f.grid(views, 2+len(start), func(g body, accesses []loop.Access) {
		valid, row, cell := f.cellOf(g, g.in[0], g.in[1])
		for k, v := range value(g, cell, row) {
			g.Write(accesses[len(g.in)+k], loop.Store, g.Do(prims.Where, valid, v, g.in[2+k]))
		}
	})
}

func (f *folder) scanBins(dst, start []Value, table Value) {
	n, s := f.o.N, f.scanner()
	running := f.temps(n, f.columns)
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
		s.Write(s.down(running[k]), loop.Store, y)
		s.SetNext(carried, y, loop.Access{})
	}
	f.check(s.inliner, s.Do(prims.Less, s.Const(ignored), entry(n)))
	f.Append(s.Finish())
	f.perBin(dst, start, table.narrow(0, 2*n, table.Size()-2*n), func(g body, cell, _ graph.Ref) (values []graph.Ref) {
		for _, v := range running {
			values = append(values, g.LoadAt(g.anywhere(v), cell))
		}
		return values
	})
}
