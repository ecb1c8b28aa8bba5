package ad

import (
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
)

// Data is numbers without derivatives that can be replaced between the calls of
// a [Program], with no need to compile it again: a mini-batch, say, or a
// penalty weight.
//
// Set may be called at any time from any goroutine. A call sees one version of
// each Data throughout, so put what must change together in one.
type Data struct{ holder data.Holder }

// NewData returns data that start as a copy of values. Their number is fixed.
func NewData(values []float64) *Data {
	d := &Data{data.Holder{ID: array.NewID()}}
	d.holder.Set(slices.Clone(values))
	return d
}

// Set replaces the data with a copy of values.
func (d *Data) Set(values []float64) error {
	if d == nil {
		return errNil("Data.Set", "the Data")
	}
	if err := checkLen("Data.Set", "values", len(values), d.holder.Len()); err != nil {
		return err
	}
	d.holder.Set(slices.Clone(values))
	return nil
}

// Vars returns the data for use in a function, whose inputs x must be passed to
// say which tape or trace is running it. Do not change the slice, or keep it
// after the function returns.
func (d *Data) Vars(x []Var) []Var {
	const op = "Data.Vars"
	r := dataReader(op, x...)
	all := r.dataTensor(op, d.holderFor(op), nil)
	view := &r.data.views[r.readData(&d.holder)]
	if len(view.vars) != all.Len() {
		r.hold(op, varBytes*int64(all.Len()))
		view.vars = all.Vars(view.vars[:0])
	}
	return slices.Clip(view.vars)
}

// Tensor is Vars for a tensor in the given shape, or else a vector. It takes
// constant time. Any tensor that depends on the function's inputs serves as x.
func (d *Data) Tensor(x Tensor, shape ...int) Tensor {
	const op = "Data.Tensor"
	return dataReader(op, x.v).dataTensor(op, d.holderFor(op), shape)
}

func (d *Data) holderFor(op string) *data.Holder {
	if d == nil {
		panic(errNil(op, "the Data"))
	}
	return &d.holder
}

// Indices is like [Data] for positions in a slice, such as the group of each row.
type Indices struct {
	holder data.Holder
	bound  int
}

// NewIndices returns indices that start as a copy of the given ones. Their
// number is fixed, and each must always lie in [0, bound).
func NewIndices(indices []int, bound int) (*Indices, error) {
	ix := &Indices{holder: data.Holder{ID: array.NewID()}, bound: bound}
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
	if err := checkLen("Indices.Set", "indices", len(indices), ix.holder.Len()); err != nil {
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
	ix.holder.Set(values)
	return nil
}

// Gather sets dst[i] to src[index i]. The slices may overlap, and the length of
// src must be the bound. As for [Data.Vars], x is the function's inputs.
func (ix *Indices) Gather(dst, src, x []Var) {
	const op = "Indices.Gather"
	ix.checkBound(op, "src", len(src))
	r := dataReader(op, x...)
	must(checkLen(op, "dst", len(dst), ix.holder.Len()))
	if r.isTrace() {
		ix.rows(op, r, r.traceTable(op, src)).Vars(dst[:0])
		return
	}
	r.gathered = resize(r.gathered, len(dst))
	for i, k := range r.data.values(r.readData(&ix.holder)) {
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
	ix.checkBound(op, "the first axis of src", src.rows(op))
	return ix.rows(op, dataReader(op, x.v), src)
}

// checkBound panics unless ix can index something of length n.
func (ix *Indices) checkBound(op, name string, n int) {
	if ix == nil {
		panic(errNil(op, "the Indices"))
	}
	must(checkLen(op, name, n, ix.bound))
}

func (ix *Indices) rows(op string, r *recorder, src Tensor) Tensor {
	return apply(array.Gather, nil, src, r.dataTensor(op, &ix.holder, nil))
}

// seenData is the versions of data that a tape or trace sees until it is reset.
type seenData struct {
	data.Seen
	views []dataView // by version
}

// A dataView is a version of data in the forms that the function has asked for.
type dataView struct {
	vars   []Var  // empty until needed
	tensor Tensor // likewise zero
}

var seenDataBytes = appendFactor * (sizeOf[dataView]() + sizeOf[data.Version]())

func (s *seenData) values(i int) []float64 { return s.Versions()[i].Values }

// reset keeps the memory of the views.
func (s *seenData) reset() {
	s.Reset()
	for i := range s.views {
		s.views[i] = dataView{vars: s.views[i].vars[:0]}
	}
	s.views = s.views[:0]
}

// seeData makes a recording that is about to start see the given versions.
func (r *recorder) seeData(versions []data.Version) {
	r.data.Add(versions...)
	r.addDataViews()
}

// readData returns the position in r.data of the version of h that r sees.
func (r *recorder) readData(h *data.Holder) int {
	i := r.data.Read(h)
	r.addDataViews()
	return i
}

// addDataViews gives a view to each version that has none, and counts its memory.
func (r *recorder) addDataViews() {
	for _, v := range r.data.Versions()[len(r.data.views):] {
		r.hold("Data", seenDataBytes)
		r.keep("Data", v.Holder.ID, 8*int64(len(v.Values)))
		r.data.views = slices.Grow(r.data.views, 1)[:len(r.data.views)+1]
	}
}

// dataTensor returns the version of h that r sees, in the given shape.
func (r *recorder) dataTensor(op string, h *data.Holder, shape []int) Tensor {
	i := r.readData(h)
	view := &r.data.views[i]
	if view.tensor.form == single {
		view.tensor = r.newDataTensor(op, i)
	}
	return view.tensor.view(0, shapeFor(op, len(r.data.values(i)), shape))
}
