package ad

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/plan"
)

// apply returns the first result of an array operation.
func apply(op *array.Op, attrs []int, operands ...Tensor) Tensor {
	r := tensorOwner(operands)
	host := r
	if r == nil {
		host = constantHosts.Get().(*recorder)
		defer constantHosts.Put(host)
	}
	key := appendInts(binary.LittleEndian.AppendUint64(host.plans.Key[:0], op.ID), attrs...)
	key = appendShapes(key, operands)
	host.plans.Key = key
	p := host.plans.Find(key)
	if p == nil {
		name := string(key) // first, as a user's shape rule might build another
		p = host.plans.Add(name, op.Routine(slices.Clone(attrs), shapesOf(operands), host.maxCells()))
	}
	if p.CallsUser && r.isSymbolic() {
		if on := enclosingMerger().gate(); on.r != nil {
			var short [8]Tensor
			return applyPlan(p.Gated(), append(append(short[:0], operands...), on.Tensor())).view(0, p.Results[0])
		}
	}
	return applyPlan(p, operands).view(0, p.Results[0])
}

// applyOnce is apply for attributes that are unlikely to come again.
func applyOnce(op *array.Op, attrs []int, operands ...Tensor) Tensor {
	p := plan.New(op.Routine(slices.Clone(attrs), shapesOf(operands), tensorOwner(operands).maxCells()))
	return applyPlan(p, operands).view(0, p.Results[0])
}

func appendInts(key []byte, numbers ...int) []byte {
	key = binary.AppendVarint(key, int64(len(numbers)))
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

func appendShapes(key []byte, tensors []Tensor) []byte {
	for i := range tensors {
		key = tensors[i].shape.AppendKey(key)
	}
	return key
}

func shapesOf(tensors []Tensor) []array.Shape {
	shapes := make([]array.Shape, len(tensors))
	for i := range tensors {
		shapes[i] = tensors[i].shape
	}
	return shapes
}

// constantHosts lend their caches of plans to operations on constants, which have
// no recorder of their own.
var constantHosts = sync.Pool{New: func() any { return new(recorder) }}

// constantRoutine is applyPlan for operands that are all constants.
func constantRoutine(p *plan.Plan, operands []Tensor) Tensor {
	host := constantHosts.Get().(*recorder)
	defer constantHosts.Put(host)
	host.plans.Interpret = plan.Interpreting()
	return constant(host.evaluate(p, operands), array.Shape{})
}

// evaluate runs a plan on operands whose values are on the heap.
func (r *recorder) evaluate(p *plan.Plan, operands []Tensor) []float64 {
	r.affordPlan(p)
	run := r.plans.Forward(p)
	r.afford(p, run.WorkCells)
	out := make([]float64, p.Len())
	run.Bind(0, make([]float64, run.WorkCells))
	run.Bind(plan.OutSpace, out)
	for i := range operands {
		if t := &operands[i]; t.form == single {
			run.Bind(p.InputSpace(i), []float64{t.v.v})
		} else {
			run.Bind(p.InputSpace(i), t.cells(p.Name))
		}
	}
	defer run.Unbind()
	run.Run()
	checkStatus(p, out)
	return out
}

// affordPlan panics unless a plan is worth compiling for r. It may have been
// made under a wider limit.
func (r *recorder) affordPlan(p *plan.Plan) {
	r.afford(p, p.Len())
	if err := array.CheckCompile(p.CompileBytes, r.maxBytes()); err != nil {
		panic(fault.Wrap(p.Name, err))
	}
}

func (r *recorder) afford(p *plan.Plan, cells int) {
	if int64(cells) > r.maxCells() {
		panic(fault.New(p.Name, ErrTapeFull, "it needs %d bytes and the limit is %d", 8*int64(cells), 8*r.maxCells()))
	}
}

// checkStatus panics if the run of p that gave out has had a guard fail.
func checkStatus(p *plan.Plan, out []float64) {
	if p.Checked && !math.IsInf(out[p.Len()-1], 1) {
		panic(fault.Wrap(p.Name, guardFailure{guard: int(out[p.Len()-1])}))
	}
}
