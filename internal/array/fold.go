package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// An Operator is a map and an associative operator, traced together as one
// graph of scalars, for elements that are tuples. Each combinator inlines it, so
// the map leaves no array.
//
// The mapped operands have the shape [N, columns…]. Elements are combined along
// the first axis, in each column apart.
type Operator struct {
	Graph *graph.Graph
	// Source returns the operand that a block of the graph is, or one of the values below.
	Source  func(block graph.Ref) int
	Stepped uint64 // the operands that are mapped
	N       int
	Columns []int

	Mapped   []graph.Ref // the components of an element
	Left     []graph.Ref // those of what it is combined with
	Combined []graph.Ref // those of the result
	Neutral  []graph.Ref // for Reduce
	Failure  graph.Ref   // +Inf unless an index is out of range, or None
}

// The sources that are not operands.
const (
	FromIndex = -1 - iota // the number of the element
	FromLeft
)

// Adds reports whether component k of the operator is a sum.
func (o *Operator) Adds(k int) bool {
	n := o.Graph.At(o.Combined[k])
	return o.is(k, prims.Add) || n.Is(prims.Add) && n.Args[0] == o.Mapped[k] && n.Args[1] == o.Left[k]
}

func (o *Operator) is(k int, op prims.Op) bool {
	n := o.Graph.At(o.Combined[k])
	return n.Is(op) && n.Args[0] == o.Left[k] && n.Args[1] == o.Mapped[k]
}

// An inliner copies an operator into the body of a loop.
type inliner struct {
	body
	*Operator
	b       *Builder
	refs    []graph.Ref
	element func(source int) graph.Ref
	left    []graph.Ref
}

func (b *Builder) inliner(g body, o *Operator, element func(source int) graph.Ref) *inliner {
	return &inliner{body: g, Operator: o, b: b, refs: graph.Absent(o.Graph.Len()), element: element}
}

func (in *inliner) value(r graph.Ref) graph.Ref {
	if in.refs[r] == graph.None {
		in.refs[r] = in.node(in.Operator.Graph.At(r))
	}
	return in.refs[r]
}

func (in *inliner) node(n *graph.Node) graph.Ref {
	switch n.Kind {
	case graph.Elem:
		switch source := in.Source(n.Args[0]); {
		case source == FromLeft:
			return in.left[n.Index()]
		case source == FromIndex || in.Stepped>>source&1 != 0:
			return in.element(source)
		default:
			return in.Load(in.shared(in.b.In[source], int(n.Index())))
		}
	case graph.Take:
		return in.LoadAt(in.anywhere(in.b.In[in.Source(n.Args[0])]), in.value(n.Args[1]))
	case graph.Guard:
		return in.Do(prims.Min, in.value(n.Args[0]), in.value(n.Args[1]))
	}
	for _, a := range n.Operands() {
		in.value(a)
	}
	return in.Copy(n, in.refs)
}

// shared returns the access by which all lanes have element i of a dense view.
func (g body) shared(v Value, i int) loop.Access {
	return loop.Access{Buf: v.Buf, Pattern: loop.Strided(g.counts, slices.Repeat([]int32{int32(v.Offset + i)}, len(g.counts)), 0)}
}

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
	f.nest(views, 0, func(g body, accesses []loop.Access) {
		in := f.inliner(g, f.o, func(s int) graph.Ref { return g.Load(accesses[n+slices.Index(sources, s)]) })
		write(in, accesses)
	})
}

// check makes a loop report the failures of the operator.
func (f *folder) check(in *inliner) {
	if f.o.Failure != graph.None {
		in.Write(in.shared(f.status, 0), vm.MinTo, in.value(f.o.Failure))
	}
}

// A scanner is a serial loop down each column.
type scanner struct {
	*inliner
	carried []graph.Ref
}

func (f *folder) scanner() *scanner {
	counts := slices.Repeat([]int32{int32(f.o.N)}, f.columns)
	s := &scanner{inliner: f.inliner(body{Builder: f.NewBuilder(vm.Serial, counts), counts: counts}, f.o, nil)}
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
	for k, carried := range s.carried {
		if f.o.Failure != graph.None && !f.o.Adds(k) { // so that the first lane's indices are in range
			carried = s.Do(prims.Where, later, carried, s.value(f.o.Mapped[k]))
		}
		s.left = append(s.left, carried)
	}
	ys := make([]graph.Ref, len(s.carried))
	for k := range ys {
		if ys[k] = s.value(f.o.Combined[k]); !f.o.Adds(k) {
			ys[k] = s.Do(prims.Where, later, ys[k], s.value(f.o.Mapped[k]))
		}
	}
	f.check(s.inliner)
	return ys
}

// Scan returns the routine for the running results, in the shape [components N columns…].
func Scan(b *Builder, o *Operator) *Routine {
	f := b.folder(o)
	if dst := f.results(o.N); o.N*f.columns > 0 {
		s := f.scanner()
		for k, y := range f.running(s) {
			s.Write(s.down(dst[k]), vm.Store, y)
			s.SetNext(s.carried[k], y, loop.Access{})
		}
		b.Append(s.Finish())
	}
	return f.finish()
}

// Reduce returns the routine for the last result, in the shape [components columns…].
// Sums, and the extremes of an operand, take vector loops. The rest is serial,
// which for a product gives each element the product of those before and after it.
func Reduce(b *Builder, o *Operator) *Routine {
	f := b.folder(o)
	dst := f.results()
	var sums, serial []int
	for k := range dst {
		n := o.Graph.At(o.Mapped[k])
		plain := n.Kind == graph.Elem && o.Source(n.Args[0]) >= 0 && o.Stepped>>o.Source(n.Args[0])&1 != 0
		switch {
		case o.N == 0:
			b.nest(dst[k:k+1], 0, func(g body, accesses []loop.Access) {
				g.Write(accesses[0], vm.Store, b.inliner(g, o, nil).value(o.Neutral[k]))
			})
		case o.Adds(k):
			sums = append(sums, k)
		case plain && (o.is(k, prims.Min) || o.is(k, prims.Max)):
			reduction{b, f.source(o.Source(n.Args[0])), 0, 1}.extreme(dst[k], o.Graph.At(o.Combined[k]).Op)
		default:
			serial = append(serial, k)
		}
	}
	if sums != nil {
		var views []Value
		for _, k := range sums {
			views = append(views, dst[k].repeat(0, o.N))
		}
		f.vector(views, func(in *inliner, accesses []loop.Access) {
			for i, k := range sums {
				in.Write(accesses[i], vm.AddTo, in.value(o.Mapped[k]))
			}
			if serial == nil {
				in.left = slices.Repeat([]graph.Ref{in.Const(0)}, len(dst))
				f.check(in)
			}
		})
	}
	if serial != nil && f.columns > 0 {
		s, last := f.scanner(), f.components(b.temp(len(dst), f.columns), []int{f.columns})
		for k, y := range f.running(s) {
			var final loop.Access
			if slices.Contains(serial, k) {
				final = s.down(last[k].repeat(0, o.N))
			}
			s.SetNext(s.carried[k], y, final)
		}
		b.Append(s.Finish())
		for _, k := range serial {
			b.copy(dst[k], last[k])
		}
	}
	return f.finish()
}
