package array

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// A folder builds one combinator. Its views have the shape [N, columns].
type folder struct {
	*Builder
	o       *Operator
	columns int
	status  Value
}

func (b *Builder) folder(o *Operator) *folder {
	return &folder{b, o, product(o.Columns), b.newStatus()}
}

// results adds the result, and returns a view of each component.
func (f *folder) results(dims ...int) []Value {
	all := f.Result(slices.Concat([]int{len(f.o.Mapped)}, dims, f.o.Columns)...)
	return f.components(all, append(dims, f.columns))
}

func (f *folder) components(all Value, dims []int) []Value {
	all = all.reshape(append([]int{len(f.o.Mapped)}, dims...)...)
	views := make([]Value, len(f.o.Mapped))
	for k := range views {
		views[k] = all.row(k)
	}
	return views
}

// temps returns a temporary array for each component.
func (f *folder) temps(dims ...int) []Value {
	views := make([]Value, len(f.o.Mapped))
	for k := range views {
		views[k] = f.temp(dims...)
	}
	return views
}

func (f *folder) finish() *Routine {
	if f.o.Failure != graph.None {
		f.report(f.status)
	}
	return f.Finish()
}

// source returns the view of a mapped operand, or of the index.
func (f *folder) source(source int) Value {
	if source == FromIndex {
		return Dense(loop.NoBuffer, 0, f.o.N).repeat(1, f.columns)
	}
	return f.In[source].reshape(f.o.N, f.columns)
}

// vector appends a vector loop over the elements, in which the given views are
// accessed too.
func (f *folder) vector(views []Value, write func(in *inliner, accesses []loop.Access)) {
	sources := []int{FromIndex}
	for i := range f.In {
		if f.o.Stepped>>i&1 != 0 {
			sources = append(sources, i)
		}
	}
	n := len(views)
	for _, s := range sources {
		views = append(views[:len(views):len(views)], f.source(s))
	}
	f.grid(views, 0, func(g body, accesses []loop.Access) {
		in := f.inliner(g, f.o, func(s int) graph.Ref { return g.Load(accesses[n+slices.Index(sources, s)]) })
		write(in, accesses)
	})
}

// checkMap makes a loop report the failures of the map.
func (f *folder) checkMap(in *inliner) {
	if f.o.MapFailure != graph.None {
		in.Write(in.shared(f.status, 0), loop.MinTo, in.value(f.o.MapFailure))
	}
}

// checkElements appends a loop that does nothing but checkMap.
func (f *folder) checkElements() {
	if f.o.MapFailure != graph.None {
		f.vector(nil, func(in *inliner, _ []loop.Access) { f.checkMap(in) })
	}
}

// check makes a loop report the failures of the map, and those of the operator
// in the lanes where applied is not 0.
func (f *folder) check(in *inliner, applied graph.Ref) {
	if f.checkMap(in); f.o.checks() {
		failure := in.Do(prims.Where, applied, in.value(f.o.Failure), in.Const(math.Inf(1)))
		in.Write(in.shared(f.status, 0), loop.MinTo, failure)
	}
}

// Scan returns the routine for the running results, in the shape [components N columns…].
func Scan(b *Builder, o *Operator) *Routine {
	f := b.folder(o)
	switch dst := f.results(o.N); {
	case o.N*f.columns == 0:
	case f.columns >= f.For().MinScanColumns:
		f.scanAcross(dst)
	default:
		s := f.scanner()
		for k, y := range f.running(s) {
			s.Write(s.down(dst[k]), loop.Store, y)
			s.SetNext(s.carried[k], y, loop.Access{})
		}
		b.Append(s.Finish())
	}
	return f.finish()
}

// Reduce returns the routine for the last result, in the shape [components columns…].
// Sums, and the extremes of an operand, take the elements in any order. The rest
// is a scan, which for a product gives each element the product of those before
// and after it.
func Reduce(b *Builder, o *Operator) *Routine {
	f := b.folder(o)
	dst := f.results()
	var sums, ordered []int
	for k := range dst {
		switch source, plain := o.operand(k); {
		case o.N == 0:
			b.grid(dst[k:k+1], 0, func(g body, accesses []loop.Access) {
				g.Write(accesses[0], loop.Store, b.inliner(g, o, nil).value(o.Neutral[k]))
			})
		case o.adds(k):
			sums = append(sums, k)
		case plain && o.picks(k):
			reduction{b, f.source(source), 0, 1}.extreme(dst[k], o.traced(o.Combined[k]).Op)
		default:
			ordered = append(ordered, k)
		}
	}
	var totals []Value
	for _, k := range sums {
		totals = append(totals, dst[k].repeat(0, o.N))
	}
	f.vector(totals, func(in *inliner, accesses []loop.Access) {
		for i, k := range sums {
			in.Write(accesses[i], loop.AddTo, in.value(o.Mapped[k]))
		}
		if ordered == nil {
			f.checkMap(in)
		}
	})
	if ordered != nil && f.columns > 0 {
		last := f.lastRow(ordered)
		for _, k := range ordered {
			b.copy(dst[k], last[k])
		}
	}
	return f.finish()
}
