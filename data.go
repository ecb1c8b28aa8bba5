package ad

import (
	"slices"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/revision"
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
	d := &Data{source{id: array.NewID()}}
	d.source.set(slices.Clone(values))
	return d
}

// Set replaces the data with a copy of values.
func (d *Data) Set(values []float64) error {
	if d == nil {
		return errNil("Data.Set", "the Data")
	}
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
	r := anchor(op, x...)
	all, p := r.sourceTensor(op, d.sourceFor(op), nil), r.pin(&d.source)
	if len(p.vars) != len(p.values) {
		r.hold(op, varBytes*int64(len(p.values)))
		p.vars = all.Vars(p.vars[:0])
	}
	return slices.Clip(p.vars)
}

// Tensor is Vars for a tensor in the given shape, or else a vector. It takes
// constant time. Any tensor that depends on the function's inputs serves as x.
func (d *Data) Tensor(x Tensor, shape ...int) Tensor {
	const op = "Data.Tensor"
	return anchor(op, x.v).sourceTensor(op, d.sourceFor(op), shape)
}

func (d *Data) sourceFor(op string) *source {
	if d == nil {
		panic(errNil(op, "the Data"))
	}
	return &d.source
}

// sourceTensor returns the version of a source that r sees.
func (r *recorder) sourceTensor(op string, s *source, shape []int) Tensor {
	p := r.pin(s)
	switch {
	case p.tensor.form != single:
	case r.replaceable():
		p.tensor = r.traceInput(op, loop.Buffer{Name: "data", External: r.external(s)}, array.NewShape(op, len(p.values)), p.values)
	case r.isTape():
		p.tensor = Tensor{v: r.leaf(op, 0), form: inert, values: p.values}
	default:
		p.tensor = Tensor{form: inert, values: p.values}
	}
	return p.tensor.view(0, shapeFor(op, len(p.values), shape))
}

// Indices is like [Data] for positions in a slice, such as the group of each row.
type Indices struct {
	source source
	bound  int
}

// NewIndices returns indices that start as a copy of the given ones. Their
// number is fixed, and each must always lie in [0, bound).
func NewIndices(indices []int, bound int) (*Indices, error) {
	ix := &Indices{source: source{id: array.NewID()}, bound: bound}
	if err := ix.set("NewIndices", indices); err != nil {
		return nil, err
	}
	return ix, nil
}

// Set replaces the indices with a copy of the given ones. On an error they are unchanged.
func (ix *Indices) Set(indices []int) error {
	if ix == nil {
		return errNil("Indices.Set", "the Indices")
	}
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

// Gather sets dst[i] to src[index i]. The slices may overlap, and the length of
// src must be the bound. As for [Data.Vars], x is the function's inputs.
func (ix *Indices) Gather(dst, src, x []Var) {
	const op = "Indices.Gather"
	ix.checkSource(op, "src", len(src))
	r := anchor(op, x...)
	must(checkLen(op, "dst", len(dst), len(ix.source.get())))
	if !r.isTape() {
		ix.rows(op, r, r.traceTable(op, src)).Vars(dst[:0])
		return
	}
	r.gathered = resize(r.gathered, len(dst))
	for i, k := range r.pin(&ix.source).values {
		if r.gathered[i] = src[int(k)]; r.gathered[i].r == nil {
			r.gathered[i] = r.inert(op, r.gathered[i].v)
		}
	}
	copy(dst, r.gathered)
}

// TensorGather is [Tensor.Gather] by the indices. The number of rows of src must
// be the bound. As for [Data.Tensor], x is a tensor that depends on the
// function's inputs.
func (ix *Indices) TensorGather(src, x Tensor) Tensor {
	const op = "Indices.TensorGather"
	ix.checkSource(op, "the first axis of src", src.rows(op))
	return ix.rows(op, anchor(op, x.v), src)
}

// checkSource panics unless ix can index something of length n.
func (ix *Indices) checkSource(op, name string, n int) {
	if ix == nil {
		panic(errNil(op, "the Indices"))
	}
	must(checkLen(op, name, n, ix.bound))
}

func (ix *Indices) rows(op string, r *recorder, src Tensor) Tensor {
	return apply(array.Gather, nil, src, r.sourceTensor(op, &ix.source, nil))
}

// A source holds the current version of replaceable data. Versions are immutable.
type source struct {
	current atomic.Pointer[[]float64]
	id      uint64 // by which a budget knows it
}

func (s *source) set(values []float64) {
	s.current.Store(&values)
	revision.Advance()
}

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
	vars   []Var  // empty until needed
	tensor Tensor // likewise zero
}

var pinBytes = appendFactor * sizeOf[pin]()

// anchor returns the tape or trace that x are in.
func anchor(op string, x ...Var) *recorder {
	for _, a := range x {
		for a.r != nil && a.r.nest != nil {
			if n := a.r.nest.node(a.r.index(op, a)); n.kind == nestIsArray {
				a = a.r.nest.array(n).value.v
			} else {
				a = n.value
			}
		}
		switch r := a.r; {
		case r == nil:
			continue
		case r.isTape():
			r.slot(op, a)
		default:
			if r.ref(op, a); r.trace.pure || r.trace.abstract {
				panic(fault.New(op, ErrTrace, "read the data outside this body, and pass or capture them"))
			}
		}
		return a.r
	}
	panic(fault.New(op, ErrShape, "x holds no variable, so it names no tape"))
}

// replaceable reports whether r is making a program, which outlives a version of the data.
func (r *recorder) replaceable() bool { return r.trace != nil && r.trace.debug == nil }

// external returns the number, from 1, of a source that is pinned, else 0.
func (r *recorder) external(s *source) int {
	if len(r.pins) > fewPins {
		return r.pinned[s]
	}
	return 1 + slices.IndexFunc(r.pins, func(p pin) bool { return p.source == s })
}

const fewPins = 8

func (r *recorder) pin(s *source) *pin {
	if i := r.external(s); i > 0 {
		return &r.pins[i-1]
	}
	return r.pinVersion(s, s.get())
}

func (r *recorder) pinVersion(s *source, values []float64) *pin {
	r.hold("Data", pinBytes)
	r.keep("Data", s.id, 8*int64(len(values)))
	r.pins = slices.Grow(r.pins, 1)[:len(r.pins)+1]
	p := &r.pins[len(r.pins)-1]
	*p = pin{source: s, values: values, vars: p.vars[:0]}
	if len(r.pins) > fewPins {
		if r.pinned == nil {
			r.pinned = make(map[*source]int)
		}
		for i := len(r.pinned); i < len(r.pins); i++ {
			r.pinned[r.pins[i].source] = i + 1
		}
	}
	return p
}

func (r *recorder) unpin() {
	for i := range r.pins {
		r.pins[i] = pin{vars: r.pins[i].vars}
	}
	r.pins = r.pins[:0]
	clear(r.pinned)
}
