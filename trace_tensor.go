package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/prims"
)

// A traced tensor is a block of the graph. Its values are on the heap, unless
// the trace is abstract.

// blockTensor returns the tensor for the whole of a block.
func (r *recorder) blockTensor(op string, block graph.Ref, shape array.Shape, values []float64) Tensor {
	if log := r.trace.log; log != nil {
		r.hold(op, 8*int64(len(values)))
		log.NoteArray(block, values)
	}
	return Tensor{v: r.traced(op, block, 0), form: ranged, shape: shape, values: values}
}

// traceInput adds a buffer that the caller of the program fills.
func (r *recorder) traceInput(op string, b loop.Buffer, shape array.Shape, values []float64) Tensor {
	b.Role, b.Len = loop.Input, shape.Size()
	buf := r.trace.Program.NewBuffer(b)
	return r.blockTensor(op, r.trace.Array(buf), shape, values)
}

func (r *recorder) traceElement(op string, t *Tensor, i int) Var {
	block, value := r.ref(op, t.v), 0.0
	if t.values != nil {
		value = t.values[t.at+i]
	}
	return r.traced(op, r.trace.Elem(block, t.at+i), value)
}

func (r *recorder) tracePack(op string, elements []Var) Tensor {
	var short [16]graph.Ref
	refs := short[:0]
	for _, a := range elements {
		refs = append(refs, r.ref(op, a))
	}
	r.noteLoops(useTensors)
	var values []float64
	if !r.traits().abstract {
		values = valuesOf(elements)
	}
	t := r.blockTensor(op, r.trace.PackTemp(refs), array.NewShape(op, len(refs)), values)
	if log := r.trace.log; log != nil {
		log.NotePack(r.ref(op, t.v), refs)
	}
	return t
}

// A table is variables that have been packed, so that they can be indexed.
type table struct {
	elements []Var
	tensor   Tensor
}

// traceTable is TensorOf for elements that may well have been packed before, in
// the trace or in a nest inside it.
func (r *recorder) traceTable(op string, elements []Var) Tensor {
	var hash uint64
	for _, a := range elements {
		hash = (hash ^ hash>>32 + a.id + math.Float64bits(a.v) + 1) * 0x9e3779b97f4a7c15
	}
	same := func(a, b Var) bool {
		return a.r == b.r && a.id == b.id && math.Float64bits(a.v) == math.Float64bits(b.v)
	}
	if known, ok := r.trace.tables[hash]; ok && slices.EqualFunc(known.elements, elements, same) {
		return known.tensor
	}
	r.hold(op, sizeOf[table]()+(varBytes+8)*int64(len(elements)))
	if r.trace.tables == nil {
		r.trace.tables = make(map[uint64]table)
	}
	r.trace.tables[hash] = table{slices.Clone(elements), TensorOf(elements)}
	retain(r.trace.tables[hash].tensor.v)
	return r.trace.tables[hash].tensor
}

// locate returns the block that an operand is in, and where it starts there.
func (r *recorder) locate(op string, t Tensor) (graph.Ref, int32) {
	if t.form != single && t.v.r == nil && r.isSharing() {
		t = r.trace.sharedConstant(op, t)
	}
	switch {
	case t.form == single && t.v.r == nil && r.isSharing():
		t = r.tracePack(op, []Var{t.v})
	case t.form == single && (t.v.r != nil || r.traits().captures):
		t = r.tracePack(op, []Var{t.v})
	case t.v.r == r:
	case r.traits().captures:
		t = r.captureTensor(op, t)
	case t.v.r != nil:
		panic(r.misuse(op, t.v))
	default:
		r.ref(op, Var{}) // which checks that the trace goes on
		return r.traceConstant(op, t)
	}
	return r.ref(op, t.v), int32(t.at)
}

// Constants up to this size share a buffer. Others are used where they are.
const maxPooledConstant = 1024

type constantKey struct {
	first *float64
	len   int
}

type constantPlace struct {
	block graph.Ref
	at    int32
}

// traceConstant is locate for a constant that is compiled in.
func (r *recorder) traceConstant(op string, c Tensor) (graph.Ref, int32) {
	t, values := r.trace, c.values
	if c.form == single || len(values) == 0 {
		values, c.at = []float64{c.v.v}, 0
	}
	key := constantKey{&values[0], len(values)}
	place, ok := t.constants[key]
	if !ok {
		r.keepConstant(op, &c)
		if t.constants == nil {
			t.constants = make(map[constantKey]constantPlace)
			t.pool = t.Array(t.Program.NewBuffer(loop.Buffer{Role: loop.Constant}))
		}
		if len(values) > maxPooledConstant {
			place.block = t.Array(t.Program.NewBuffer(loop.Buffer{Role: loop.Constant, Len: len(values), Values: values}))
		} else {
			r.hold(op, appendFactor*8*int64(len(values)))
			b := &t.Program.Buffers[t.Buffer(t.pool)]
			place, b.Values = constantPlace{t.pool, int32(b.Len)}, append(b.Values, values...)
			b.Len = len(b.Values)
		}
		t.constants[key] = place
	}
	return place.block, place.at + int32(c.at)
}

// routineBytes is about what a routine holds apart from its loops.
const routineBytes = 4 << 10

// traceRoutine adds an array operation, and runs it if the trace has values.
func (r *recorder) traceRoutine(p *plan.Plan, operands []Tensor) Tensor {
	var blocks [array.MaxInputs]graph.Ref
	var offsets [array.MaxInputs]int32
	for i := range operands {
		blocks[i], offsets[i] = r.locate(p.Name, operands[i])
	}
	r.noteLoops(useTensors)
	r.trace.repeats = r.trace.repeats || p.Repeats
	var values []float64
	if !r.traits().abstract {
		r.hold(p.Name, p.CompileBytes) // as its loops will be copied into the program
		r.keep(p.Name, p.ID, routineBytes)
		values = r.trace.loops.evaluate(r, p, operands)
	}
	n := len(operands)
	block := r.trace.Apply(p.Routine, blocks[:n], offsets[:n])
	out := r.blockTensor(p.Name, block, array.Shape{}, values)
	if log := r.trace.log; log != nil {
		log.NoteRoutine(block, loggedRoutine(p, values, operands, blocks[:n], offsets[:n]))
	}
	if p.Checked && r.traits().compiled {
		r.permit(fail)
		r.trace.inherit(r.trace.Elem(block, p.Len()-1), p.Guards)
	}
	return out
}

// checkedIndex returns i, which must be a whole number in [0, n). Where that
// can only be known later, it returns something that is safe meanwhile.
func checkedIndex(op string, i Var, n int) Var {
	r := i.r
	if !r.traits().abstract {
		must(checkIndex(op, i.v, n))
	}
	if !r.traits().compiled {
		return i
	}
	const rounding = 0x1p52 // adding it leaves no bits for a fraction
	whole := flat(prims.Equal, i.AddConst(rounding).AddConst(-rounding), i, 1)
	ok := i.Step(Var{}).Mul(Const(float64(n - 1)).Step(i)).Mul(whole)
	r.permit(takeAnywhere)
	var f failure
	if r.traits().abstract || r.merged { // else the tape can tell, at little cost
		f = badPosition(n)
	}
	r.trace.require(r.ref(op, ok), true, f)
	return Where(ok, i, Var{})
}

// onPath returns a position in t that is in range wherever the code that is being
// traced does not really run.
func (t *Tensor) onPath(position Var) Var {
	if !innermost(t.v.r, position.r).isSymbolic() || position.r == nil && checkIndex("", position.v, t.Len()) == nil {
		return position
	}
	path := enclosingMerger().condition()
	if path.r == nil {
		return position
	} else if t.Len() == 0 {
		panic(badPosition(0).raised("Take"))
	}
	return Where(path, position, Var{})
}

// traceTake is [Tensor.Take] in a trace that will be compiled.
func (r *recorder) traceTake(op string, t Tensor, position Var) Var {
	if position.r != r && position.r != nil || position.r == nil && r.traits().captures && !r.traits().literal {
		position = r.traced(op, r.ref(op, position), position.v)
	} else if position.r == nil {
		must(checkIndex(op, position.v, t.Len()))
		return t.element(op, int(position.v))
	}
	return t.take(op, checkedIndex(op, position.StopGradient(), t.Len()))
}

// traceLookup is [Tensor.take] in a trace.
func (r *recorder) traceLookup(op string, t Tensor, at Var) Var {
	block, first := r.locate(op, t)
	var value float64
	if !r.traits().abstract {
		value = t.values[t.at+int(at.v)]
	}
	if first != 0 {
		at = at.AddConst(float64(first))
	}
	return r.traced(op, r.trace.Take(block, r.ref(op, at)), value)
}
