package vmtest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// Random kernels have one right answer, to the bit but for the sign of a zero.
// Their sums and products take only whole numbers too small to be rounded, so
// no reordering or fusing shows. For that, each value has a bound on its size.

const (
	maxShift  = 2  // less than the guard cells between regions
	maxCount  = 70 // past any back end's block of lanes
	maxStride = 3
	maxIndex  = 5 // small, so that indices repeat
	maxInput  = 9

	maxKept  = 1 << 10 // for what a kernel may read again
	maxCell  = 1 << 25 // for a cell after many updates by such values
	maxTerm  = 1 << 34 // for terms of the sums that nothing reads
	maxExact = 1 << 52

	spaceCount = 11 // more than amd64 has registers for
	span       = maxCount*maxStride + 2*maxIndex
)

// inexact is the bound of a value that need not be a whole number.
var inexact = math.Inf(1)

// A program is some random kernels and the memory that they run on. Space s
// starts at cell s, so all spaces overlap.
type program struct {
	*rand.Rand
	kernels []vm.Kernel
	offsets [][]int32 // by kernel
	cells   int32
	inputs  int32             // a region that is only read
	totals  map[vm.Kind]int32 // for each update, a region that nothing else touches
}

func newProgram(seed uint64) *program {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 0)), cells: spaceCount}
	p.inputs = p.region(span)
	p.totals = map[vm.Kind]int32{vm.AddTo: p.region(span), vm.MinTo: p.region(span), vm.MaxTo: p.region(span)}
	return p
}

// region sets aside cells that are indexed from −maxIndex, between guard cells.
func (p *program) region(size int32) int32 {
	const guard = 4
	start := p.cells + guard + maxIndex
	p.cells = start + size + guard
	return start
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// A writer adds random instructions to a kernel.
type writer struct {
	*program
	*Kernel
	row     []int32
	values  []vm.Ref
	bounds  map[vm.Ref]float64
	strides []int32 // to choose from
	reach   int     // how far back operands are taken from, which sets the register pressure
	dense   bool    // no access is indexed or skips cells, which a back end may exploit
	state   []int32 // streams whose cells are both read and written
}

// addKernel adds a kernel of roughly the given number of steps.
func (p *program) addKernel(form vm.Form, steps int) {
	w := &writer{
		program: p, Kernel: NewKernel(form), bounds: make(map[vm.Ref]float64),
		strides: pick(p.Rand, []int32{1}, []int32{1, 0}, []int32{3, 3, 3, 1}, []int32{1, 1, 0, -1, 2, -3}),
		reach:   pick(p.Rand, 2, 6, 100),
	}
	if w.dense = p.IntN(3) == 0; w.dense {
		w.strides = []int32{1, 1, 1, 0}
	}
	w.addState()
	w.input()
	if form == vm.Serial {
		for i := range pick(p.Rand, 0, 1, 3, 30) {
			w.value(w.Instr(vm.Carried, int32(i)), maxKept)
			w.Carries = append(w.Carries, vm.Carry{Init: w.stream(p.inputs, 0), Final: vm.None})
		}
	}
	// Some kernels compute much more than they write.
	choices := []func(){w.input, w.input, w.arithmetic, w.arithmetic, w.arithmetic, w.function, w.output, w.useState}
	choices = append(choices, slices.Repeat([]func(){w.arithmetic, w.function}, pick(p.Rand, 0, 0, 8))...)
	if form == vm.Vector && p.IntN(3) == 0 {
		choices = append(choices, w.slide)
	}
	for range steps {
		pick(p.Rand, choices...)()
	}
	w.output()
	for i := range w.Carries {
		c := &w.Carries[i]
		if form == vm.Serial {
			c.Next = pick(p.Rand, w.kept(), w.values[p.IntN(1+len(w.Carries))])
			if w.bounds[c.Next] > maxKept {
				c.Next = w.kept()
			}
		}
		if p.IntN(4) > 0 {
			c.Final = w.stream(p.region(1), 0)
		}
	}
	w.While = form == vm.Serial && len(w.Carries) > 0 && p.IntN(3) == 0
	p.kernels, p.offsets = append(p.kernels, w.Kernel.Kernel), append(p.offsets, w.row)
}

// slide adds a carry of a vector kernel, and what it brings.
func (w *writer) slide() {
	w.Carries = append(w.Carries, vm.Carry{Init: w.stream(w.inputs, 0), Next: w.kept(), Final: vm.None})
	w.value(w.Instr(vm.Carried, int32(len(w.Carries)-1)), maxKept)
}

// stream adds a stream that starts near one end of a region.
func (w *writer) stream(region, stride int32) int32 {
	if stride < 0 {
		region -= stride * maxCount
	}
	space := w.Int32N(spaceCount)
	w.row = append(w.row, region-space)
	return w.Stream(space, stride)
}

func (w *writer) stride() int32 { return pick(w.Rand, w.strides...) }

// access returns a stream in a region, and an index or vm.None.
func (w *writer) access(region int32) (stream int32, index vm.Ref) {
	if w.dense || w.IntN(5) > 0 {
		return w.stream(region+w.Int32N(3), w.stride()), vm.None
	}
	return w.stream(region, 0), w.index()
}

func (w *writer) index() vm.Ref {
	if w.IntN(3) == 0 {
		return w.clamp(w.whole(maxExact), maxIndex)
	}
	return w.value(w.Instr(vm.Int, w.stream(w.inputs, w.stride())), maxIndex)
}

func (w *writer) value(ref vm.Ref, bound float64) vm.Ref {
	w.values, w.bounds[ref] = append(w.values, ref), bound
	return ref
}

func (w *writer) any() vm.Ref {
	return w.values[len(w.values)-1-w.IntN(min(w.reach, len(w.values)))]
}

// whole returns a whole number within the bound.
func (w *writer) whole(bound float64) vm.Ref {
	for range 4 {
		if ref := w.any(); w.bounds[ref] <= bound {
			return ref
		}
	}
	return w.value(w.Instr(vm.Load, w.stream(w.inputs, w.stride())), maxInput)
}

func (w *writer) clamp(x vm.Ref, bound float64) vm.Ref {
	return w.value(w.Prim(prims.Max, w.Prim(prims.Min, x, w.Const(bound)), w.Const(-bound)), bound)
}

func (w *writer) kept() vm.Ref {
	x := w.whole(maxExact)
	if w.bounds[x] > maxKept {
		return w.clamp(x, maxKept)
	}
	return x
}

func (w *writer) input() {
	switch choice := w.IntN(10); {
	case choice == 0:
		w.value(w.Const(float64(w.IntN(7)-2)), maxInput)
	case choice == 1:
		w.value(w.Instr(vm.Position, w.stream(w.inputs, w.stride())), float64(w.inputs+span))
	case len(w.values) == 0:
		w.value(w.Instr(vm.Load, w.stream(w.inputs, w.stride())), maxInput)
	default:
		stream, index := w.access(w.inputs)
		w.value(w.Instr(vm.Load, stream, index), maxInput)
	}
}

// term returns a whole number within the bound. Often it is a product or a
// negation that nothing else will read, so that a back end may fuse it.
func (w *writer) term(bound float64) vm.Ref {
	ref := w.whole(bound)
	size := w.bounds[ref]
	if w.IntN(2) == 0 {
		x, y := w.whole(math.Sqrt(bound)), w.whole(math.Sqrt(bound))
		op := pick(w.Rand, prims.Mul, prims.MulZero, prims.Square)
		if op == prims.Square {
			y = x
		}
		ref, size = w.Prim(op, []vm.Ref{x, y}[:op.Arity()]...), w.bounds[x]*w.bounds[y]
	}
	if w.IntN(4) == 0 {
		ref = w.Prim(prims.Neg, ref)
	}
	w.bounds[ref] = size
	return ref
}

func (w *writer) arithmetic() {
	x, y := w.term(maxExact/2), w.term(maxExact/2)
	w.value(w.Prim(pick(w.Rand, prims.Add, prims.Sub), x, y), w.bounds[x]+w.bounds[y])
}

func (w *writer) function() {
	x, y, z := w.any(), w.any(), w.any()
	switch w.IntN(7) {
	case 0:
		w.value(w.Prim(pick(w.Rand, prims.Min, prims.Max), x, y), max(w.bounds[x], w.bounds[y]))
	case 1:
		cond := w.Prim(pick(w.Rand, prims.Less, prims.Step, prims.Equal), x, y)
		y = pick(w.Rand, y, w.Const(0))
		w.value(w.Prim(prims.Where, pick(w.Rand, cond, x), y, z), max(w.bounds[y], w.bounds[z]))
	case 2:
		w.value(w.Prim(prims.Div, x, w.Prim(prims.Abs, y)), inexact)
	case 3:
		w.value(w.Prim(prims.MulAdd, x, y, z), inexact)
	case 4:
		w.value(w.Prim(pick(w.Rand, prims.Sqrt, prims.Asinh), w.Prim(prims.Abs, x)), inexact)
	case 5:
		w.value(w.term(maxExact), maxExact)
	default:
		// Back ends differ in the last bits of these, which a comparison hides.
		// The huge arguments take some lanes off the fast path.
		x = w.Prim(prims.Mul, w.whole(maxKept), w.Const(pick(w.Rand, 0.125, 0x1p38)))
		f := w.Prim(pick(w.Rand, prims.Sin, prims.Exp, prims.Log, prims.Tanh), x)
		w.value(w.Prim(prims.Less, f, w.Const(0.3)), 1)
	}
}

func (w *writer) output() {
	kind := pick(w.Rand, vm.Store, vm.Store, vm.AddTo, vm.AddTo, vm.AddTo, vm.MinTo, vm.MaxTo)
	value := w.any()
	if kind == vm.AddTo {
		value = w.term(maxTerm)
	}
	region := w.totals[kind]
	if kind == vm.Store {
		region = w.region(span)
	}
	stream, index := w.access(region)
	if kind == vm.Store && w.Form == vm.Vector && w.Streams[stream].Stride == 0 && index == vm.None {
		if w.dense {
			w.Streams[stream].Stride = 1
		} else {
			index = w.index()
		}
	}
	w.Instr(kind, stream, index, value)
}

// addState adds streams that meet: within a lane if the form is Vector, and
// otherwise anyhow.
func (w *writer) addState() {
	region, stride := w.region(span), pick(w.Rand, int32(1), 1, -1, 2)
	if w.dense {
		stride = 1
	}
	for range 3 {
		if w.Form == vm.Vector {
			w.state = append(w.state, w.stream(region, stride))
		} else {
			w.state = append(w.state, w.stream(region+w.Int32N(3), pick(w.Rand, stride, stride, 0)))
		}
	}
}

func (w *writer) useState() {
	stream, index := pick(w.Rand, w.state...), vm.Ref(vm.None)
	if w.Streams[stream].Stride == 0 && (w.Form != vm.Once || w.IntN(2) == 0) {
		index = w.index()
	}
	if w.IntN(2) == 0 {
		w.value(w.Instr(vm.Load, stream, index), maxCell)
	} else {
		w.Instr(pick(w.Rand, vm.Store, vm.AddTo, vm.MinTo, vm.MaxTo), stream, index, w.kept())
	}
}
