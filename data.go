package ad

import (
	"slices"
	"sync/atomic"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

// Data is numbers without derivatives that can be replaced between the calls of
// a [Program], with no need to compile it again: a mini-batch, say, or a
// penalty weight.
//
// Set may be called at any time from any goroutine. A call sees one version of
// each Data throughout, so put what must change together in one.
type Data struct{ source source }

// NewData returns data that start as a copy of values. Their number is fixed.
func NewData(values []float64) *Data {
	d := new(Data)
	d.source.set(slices.Clone(values))
	return d
}

// Set replaces the data with a copy of values.
func (d *Data) Set(values []float64) error {
	if err := checkLen("Data.Set", "values", len(values), len(d.source.get())); err != nil {
		return err
	}
	d.source.set(slices.Clone(values))
	return nil
}

// Vars returns the data for use in a function, whose inputs x must be passed to
// say which tape or trace is running it. Do not change the slice, or keep it
// after the function returns.
func (d *Data) Vars(x []Var) []Var {
	const op = "Data.Vars"
	r := anchor(op, x)
	p := r.pin(&d.source)
	if len(p.vars) != len(p.values) {
		p.vars = resize(p.vars, len(p.values))
		if r.replaceable() {
			r.array(op, loop.Buffer{Name: "data", External: r.external(&d.source)}, p.values, p.vars)
			return p.vars
		}
		for i, v := range p.values {
			p.vars[i] = r.inert(op, v)
		}
	}
	return p.vars
}

// Indices is like [Data] for positions in a slice, such as the group of each row.
type Indices struct {
	source source
	bound  int
}

// NewIndices returns indices that start as a copy of the given ones. Their
// number is fixed, and each must always lie in [0, bound).
func NewIndices(indices []int, bound int) (*Indices, error) {
	ix := &Indices{bound: bound}
	if err := ix.set("NewIndices", indices); err != nil {
		return nil, err
	}
	return ix, nil
}

// Set replaces the indices with a copy of the given ones. On an error they are unchanged.
func (ix *Indices) Set(indices []int) error {
	if err := checkLen("Indices.Set", "indices", len(indices), len(ix.source.get())); err != nil {
		return err
	}
	return ix.set("Indices.Set", indices)
}

func (ix *Indices) set(op string, indices []int) error {
	values := make([]float64, len(indices))
	for i, k := range indices {
		if k < 0 || k >= ix.bound {
			return fault.New(op, ErrIndex, "index %d, at position %d, is not in [0, %d)", k, i, ix.bound)
		}
		values[i] = float64(k)
	}
	ix.source.set(values)
	return nil
}

// Gather sets dst[i] to src[index i]. The slices may overlap. The length of src
// must be the bound, and one of its elements at least must be a variable.
func (ix *Indices) Gather(dst, src []Var) {
	const op = "Indices.Gather"
	must(checkLen(op, "src", len(src), ix.bound))
	r := anchor(op, src)
	p := r.pin(&ix.source)
	must(checkLen(op, "dst", len(dst), len(p.values)))
	r.gathered = append(r.gathered[:0], src...)
	src = r.gathered
	if !r.replaceable() {
		for i, k := range p.values {
			if dst[i] = src[int(k)]; dst[i].r == nil {
				dst[i] = r.inert(op, dst[i].v)
			}
		}
		return
	}
	if len(p.vars) != len(p.values) {
		p.vars = make([]Var, len(p.values))
		r.array(op, loop.Buffer{Name: "indices", External: r.external(&ix.source)}, p.values, p.vars)
	}
	elements := make([]graph.Ref, len(src))
	for i, a := range src {
		elements[i] = r.ref(op, a)
	}
	table := r.trace.Pack(r.trace.Program.NewTemp(len(src)), elements)
	for i, k := range p.vars {
		dst[i] = r.traced(op, r.trace.Take(table, graph.Ref(k.id)), src[int(k.v)].v)
	}
}

// A source holds the current version of replaceable data. Versions are immutable.
type source struct{ current atomic.Pointer[[]float64] }

func (s *source) set(values []float64) { s.current.Store(&values) }

func (s *source) get() []float64 {
	if values := s.current.Load(); values != nil {
		return *values
	}
	return nil
}

// A pin is the version of a source that a tape sees until it is reset.
type pin struct {
	source *source
	values []float64
	vars   []Var // empty until needed
}

// anchor returns the tape or trace that x are in.
func anchor(op string, x []Var) *recorder {
	i := slices.IndexFunc(x, func(a Var) bool { return a.r != nil })
	if i < 0 {
		panic(fault.New(op, ErrShape, "none of the %d values passed is a variable, so they name no tape", len(x)))
	}
	r := x[i].r
	if r.trace == nil {
		r.slot(op, x[i])
	} else if r.ref(op, x[i]); r.trace.pure {
		panic(fault.New(op, ErrTrace, "a compound operation must take its data as inputs"))
	}
	return r
}

// replaceable reports whether r is making a program, which outlives a version of the data.
func (r *recorder) replaceable() bool { return r.trace != nil && r.trace.debug == nil }

// external returns the number, from 1, of a source that is pinned, else 0.
func (r *recorder) external(s *source) int {
	return 1 + slices.IndexFunc(r.pins, func(p pin) bool { return p.source == s })
}

func (r *recorder) pin(s *source) *pin {
	if i := r.external(s); i > 0 {
		return &r.pins[i-1]
	}
	return r.pinVersion(s, s.get())
}

func (r *recorder) pinVersion(s *source, values []float64) *pin {
	r.pins = slices.Grow(r.pins, 1)[:len(r.pins)+1]
	p := &r.pins[len(r.pins)-1]
	*p = pin{s, values, p.vars[:0]}
	return p
}

func (r *recorder) unpin() {
	for i := range r.pins {
		r.pins[i].source, r.pins[i].values = nil, nil
	}
	r.pins = r.pins[:0]
}
