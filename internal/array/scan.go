package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// A scanner is a serial loop down each column.
type scanner struct {
	*inliner
	carried []graph.Ref
}

func (f *folder) scanner() *scanner {
	counts := slices.Repeat([]int32{int32(f.o.N)}, f.columns)
	s := &scanner{inliner: f.inliner(body{Builder: f.NewBuilder(loop.Serial, counts), counts: counts}, f.o, nil)}
	s.element = func(source int) graph.Ref { return s.Load(s.down(f.source(source))) }
	zero := f.temp()
	for range f.o.Mapped {
		s.carried = append(s.carried, s.Carry(s.shared(zero, 0)))
	}
	return s
}

// down returns the access to a view.
func (s *scanner) down(v Value) loop.Access {
	offsets := make([]int32, len(s.counts))
	for c := range offsets {
		offsets[c] = int32(v.Offset + c*v.Strides[1])
	}
	return loop.Access{Buf: v.Buf, Pattern: loop.Strided(s.counts, offsets, int32(v.Strides[0]))}
}

// running returns each component of the elements so far, combined. The first
// is not combined with the neutral element, which would win a tie with it.
func (f *folder) running(s *scanner) []graph.Ref {
	later := s.Load(s.down(f.source(FromIndex)))
	s.left = s.carried
	ys := s.values(f.o.Combined)
	for k := range ys {
		if !f.o.adds(k) {
			ys[k] = s.Do(prims.Where, later, ys[k], s.value(f.o.Mapped[k]))
		}
	}
	f.check(s.inliner, later)
	return ys
}

// lastRow returns views of the last results of a scan. Only the wanted components are set.
func (f *folder) lastRow(wanted []int) []Value {
	if f.columns >= f.For().MinScanColumns {
		last := f.scanAcross(nil)
		for k := range last {
			last[k] = last[k].row(f.o.N - 1)
		}
		return last
	}
	s, last := f.scanner(), f.temps(f.columns)
	for k, y := range f.running(s) {
		var final loop.Access
		if slices.Contains(wanted, k) {
			final = s.down(last[k].repeat(0, f.o.N))
		}
		s.SetNext(s.carried[k], y, final)
	}
	f.Append(s.Finish())
	return last
}

// scanAcross appends a scan whose lanes are the columns: each row is computed from
// the one above, in the order of memory. It returns the running results, and also
// stores them in dst unless that is nil. They cannot be read back from dst, as
// the reverse would then add to the caller's adjoint of it.
func (f *folder) scanAcross(dst []Value) []Value {
	running := f.temps(f.o.N, f.columns)
	rows := func(form loop.Form, first, n int, results func(in *inliner) []graph.Ref) {
		counts := slices.Repeat([]int32{int32(f.columns)}, n)
		g := body{Builder: f.NewBuilder(form, counts), counts: counts}
		in := f.inliner(g, f.o, func(source int) graph.Ref { return g.Load(g.across(f.source(source), first)) })
		for k, y := range results(in) {
			if g.Write(g.across(running[k], first), loop.Store, y); dst != nil {
				g.Write(g.across(dst[k], first), loop.Store, y)
			}
		}
		f.Append(g.Finish())
	}
	rows(loop.Vector, 0, 1, func(in *inliner) []graph.Ref {
		f.checkMap(in)
		return in.values(f.o.Mapped)
	})
	if f.o.N > 1 {
		rows(loop.Serial, 1, f.o.N-1, func(in *inliner) []graph.Ref {
			for _, v := range running {
				in.left = append(in.left, in.Load(in.across(v, 0)))
			}
			f.check(in, in.Const(1))
			return in.values(f.o.Combined)
		})
	}
	return running
}

// across returns the access to the rows of a view from the given one on.
func (g body) across(v Value, first int) loop.Access {
	offsets := make([]int32, len(g.counts))
	for r := range offsets {
		offsets[r] = int32(v.Offset + (first+r)*v.Strides[0])
	}
	return loop.Access{Buf: v.Buf, Pattern: loop.Strided(g.counts, offsets, int32(v.Strides[1]))}
}
