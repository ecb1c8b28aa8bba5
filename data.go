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
// each Data throughout, so put what must change together in one. But if
// goroutines each Set and then call, one may get the answer for another's numbers.
// Give each a [Program.Clone], and use [Program.SetData].
type Data struct{ holder data.Holder }

// NewData returns data that start as a copy of values. Their number is fixed.
func NewData(values []float64) *Data {
	d := &Data{data.Holder{ID: array.NewID(), Capacity: len(values)}}
	d.holder.Set(slices.Clone(values))
	return d
}

// NewDataUpTo is [NewData] for any number of values up to a capacity. A function
// always sees that many, padded with zeros, and tells them apart by [Data.Mask].
func NewDataUpTo(values []float64, capacity int) (*Data, error) {
	const op = "NewDataUpTo"
	if err := checkCapacity(op, capacity); err != nil {
		return nil, err
	}
	d := &Data{data.Holder{ID: array.NewID(), Capacity: capacity, Varies: true}}
	if err := publish(d.version(op, values)); err != nil {
		return nil, err
	}
	return d, nil
}

// Set replaces the data with a copy of values. On an error they are unchanged.
func (d *Data) Set(values []float64) error { return publish(d.version("Data.Set", values)) }

// version returns a version of d with the given numbers.
func (d *Data) version(op string, values []float64) (data.Version, error) {
	if d == nil {
		return data.Version{}, errNil(op, "the Data")
	}
	return newVersion(op, "values", &d.holder, values)
}

// Vars returns the data for use in a function, whose inputs x must be passed to
// say which tape or trace is running it. Do not change the slice, or keep it
// after the function returns.
func (d *Data) Vars(x []Var) []Var {
	const op = "Data.Vars"
	return dataReader(op, x...).dataVars(op, d.holderFor(op), dataNumbers)
}

// Tensor is Vars for a tensor in the given shape, or else a vector. It takes
// constant time. Any tensor that depends on the function's inputs serves as x.
func (d *Data) Tensor(x Tensor, shape ...int) Tensor {
	const op = "Data.Tensor"
	return dataReader(op, x.v).dataTensor(op, d.holderFor(op), dataNumbers, shape)
}

// Mask is Vars for the mask of data from [NewDataUpTo], which is 1 for each value
// and 0 for the padding. Its sum is their number. Leave the padding out by [Where],
// which unlike a product does not let a NaN through.
func (d *Data) Mask(x []Var) []Var {
	const op = "Data.Mask"
	return dataReader(op, x...).dataVars(op, d.holderFor(op), dataMask)
}

// TensorMask is Mask with the arguments and the result of [Data.Tensor].
func (d *Data) TensorMask(x Tensor, shape ...int) Tensor {
	const op = "Data.TensorMask"
	return dataReader(op, x.v).dataTensor(op, d.holderFor(op), dataMask, shape)
}

func (d *Data) holderFor(op string) *data.Holder {
	if d == nil {
		panic(errNil(op, "the Data"))
	}
	return &d.holder
}

// maxCapacity lets data and their mask be one tensor.
const maxCapacity = array.MaxSize / 2

func checkCapacity(op string, capacity int) error {
	if capacity < 0 || capacity > maxCapacity {
		return fault.New(op, ErrShape, "the capacity %d is not in [0, %d]", capacity, maxCapacity)
	}
	return nil
}

// checkFits returns an error unless the named slice has a length that h allows.
func checkFits(op, name string, h *data.Holder, n int) error {
	if h.Fits(n) {
		return nil
	} else if h.Varies {
		return fault.New(op, ErrShape, "%s has length %d, which passes the capacity of %d", name, n, h.Capacity)
	}
	return checkLen(op, name, n, h.Capacity)
}

func newVersion[T int | float64](op, name string, h *data.Holder, numbers []T) (data.Version, error) {
	if err := checkFits(op, name, h, len(numbers)); err != nil {
		return data.Version{}, err
	}
	cells := make([]float64, h.Cells())
	data.Fill(h, cells, numbers)
	return data.Version{Holder: h, Values: cells}, nil
}

// publish makes a version the current one, unless it comes with an error.
func publish(v data.Version, err error) error {
	if err == nil {
		v.Holder.Set(v.Values)
	}
	return err
}

// Indices is like [Data] for positions in a slice, such as the group of each row.
type Indices struct {
	holder data.Holder
	bound  int
}

// NewIndices returns indices that start as a copy of the given ones. Their
// number is fixed, and each must always lie in [0, bound).
func NewIndices(indices []int, bound int) (*Indices, error) {
	ix := &Indices{data.Holder{ID: array.NewID(), Capacity: len(indices)}, bound}
	if err := publish(ix.version("NewIndices", indices)); err != nil {
		return nil, err
	}
	return ix, nil
}

// NewIndicesUpTo is [NewIndices] for any number of indices up to a capacity. A
// function always sees that many, padded with zeros, and tells them apart by [Indices.Mask].
func NewIndicesUpTo(indices []int, bound, capacity int) (*Indices, error) {
	const op = "NewIndicesUpTo"
	if err := checkCapacity(op, capacity); err != nil {
		return nil, err
	} else if capacity > 0 && bound <= 0 {
		return nil, fault.New(op, ErrIndex, "the padding, 0, is not in [0, %d)", bound)
	}
	ix := &Indices{data.Holder{ID: array.NewID(), Capacity: capacity, Varies: true}, bound}
	if err := publish(ix.version(op, indices)); err != nil {
		return nil, err
	}
	return ix, nil
}

// Set replaces the indices with a copy of the given ones. On an error they are unchanged.
func (ix *Indices) Set(indices []int) error { return publish(ix.version("Indices.Set", indices)) }

// version returns a version of ix with the given indices.
func (ix *Indices) version(op string, indices []int) (data.Version, error) {
	if ix == nil {
		return data.Version{}, errNil(op, "the Indices")
	}
	v, err := newVersion(op, "indices", &ix.holder, indices)
	if i := slices.IndexFunc(indices, func(k int) bool { return k < 0 || k >= ix.bound }); err == nil && i >= 0 {
		err = fault.New(op, ErrIndex, "index %d, at position %d, is not in [0, %d)", indices[i], i, ix.bound)
	}
	return v, err
}

// Gather sets dst[i] to src[index i]. The slices may overlap, and the length of
// src must be the bound. As for [Data.Vars], x is the function's inputs.
func (ix *Indices) Gather(dst, src, x []Var) {
	const op = "Indices.Gather"
	ix.checkBound(op, "src", len(src))
	r := dataReader(op, x...)
	must(checkLen(op, "dst", len(dst), ix.holder.Capacity))
	if r.isTrace() {
		ix.rows(op, r, r.traceTable(op, src)).Vars(dst[:0])
		return
	}
	r.noteLookup()
	r.gathered = resize(r.gathered, len(dst))
	for i, k := range r.data.values(r.readData(&ix.holder))[:len(dst)] {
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

// Mask is [Data.Mask] for indices from [NewIndicesUpTo].
func (ix *Indices) Mask(x []Var) []Var {
	const op = "Indices.Mask"
	return dataReader(op, x...).dataVars(op, ix.holderFor(op), dataMask)
}

// TensorMask is [Data.TensorMask] for indices from [NewIndicesUpTo].
func (ix *Indices) TensorMask(x Tensor, shape ...int) Tensor {
	const op = "Indices.TensorMask"
	return dataReader(op, x.v).dataTensor(op, ix.holderFor(op), dataMask, shape)
}

func (ix *Indices) holderFor(op string) *data.Holder {
	if ix == nil {
		panic(errNil(op, "the Indices"))
	}
	return &ix.holder
}

// checkBound panics unless ix can index something of length n.
func (ix *Indices) checkBound(op, name string, n int) {
	ix.holderFor(op)
	must(checkLen(op, name, n, ix.bound))
}

func (ix *Indices) rows(op string, r *recorder, src Tensor) Tensor {
	return apply(array.Gather, nil, src, r.dataTensor(op, &ix.holder, dataNumbers, nil))
}

// A dataPart is the numbers or the mask in a version of data. Data of a fixed length have no mask.
type dataPart int

const (
	dataNumbers dataPart = iota
	dataMask
	dataParts
)

// seenData is the versions of data that a tape or trace sees until it is reset.
type seenData struct {
	data.Seen
	views []dataView // by version
}

// A dataView is a version of data in the forms that the function has asked for.
type dataView struct {
	vars   [dataParts][]Var // empty until needed
	tensor Tensor           // likewise zero
}

var seenDataBytes = appendFactor * (sizeOf[dataView]() + sizeOf[data.Version]())

func (s *seenData) values(i int) []float64 { return s.Versions()[i].Values }

// reset keeps the memory of the views.
func (s *seenData) reset() {
	s.Reset()
	for i, view := range s.views {
		s.views[i] = dataView{vars: [dataParts][]Var{view.vars[dataNumbers][:0], view.vars[dataMask][:0]}}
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

// dataTensor returns a part of the version of h that r sees, in the given shape.
func (r *recorder) dataTensor(op string, h *data.Holder, part dataPart, shape []int) Tensor {
	if part == dataMask && !h.Varies {
		panic(fault.New(op, ErrShape, "the length is fixed, so there is no mask; see NewDataUpTo and NewIndicesUpTo"))
	}
	i := r.readData(h)
	view := &r.data.views[i]
	if view.tensor.form == single {
		view.tensor = r.newDataTensor(op, i)
	}
	return view.tensor.view(int(part)*h.Capacity, shapeFor(op, h.Capacity, shape))
}

// dataVars returns the elements of dataTensor.
func (r *recorder) dataVars(op string, h *data.Holder, part dataPart) []Var {
	all := r.dataTensor(op, h, part, nil)
	vars := &r.data.views[r.readData(h)].vars[part]
	if len(*vars) != all.Len() {
		r.hold(op, varBytes*int64(all.Len()))
		*vars = all.Vars((*vars)[:0])
	}
	return slices.Clip(*vars)
}
