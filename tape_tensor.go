package ad

import (
	"math"
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/tape"
)

// A record is a tensor on a tape: a range of slots that the scalar sweep passes
// over, and the operation that made it. Nothing else is saved for the reverse
// pass, which recomputes what it needs from the operands and the result.
type record struct {
	before, after tape.Mark
	plan          *plan.Plan  // nil for an input
	loop          *checkpoint // or this
	active        uint64      // the operands that have slots
	operands      int         // the first, in recorder.operands
	result        operand
}

// An operand is where a record finds a tensor.
type operand struct {
	values []float64 // of a constant; else they are on the tape, from at
	at     int
	slot   int
}

func (o *operand) cells(tape []float64) []float64 {
	if o.values != nil {
		return o.values[o.at:]
	}
	return tape[o.at:]
}

// tapeInput appends a tensor that depends on nothing.
func (r *recorder) tapeInput(op string, values []float64, shape []int) Tensor {
	s := shapeFor(op, len(values), shape)
	at, _ := r.pushValues(op, len(values), 0)
	copy(r.tape.Values()[at:], values)
	t := r.appendRecord(op, record{result: operand{at: at}}, len(values))
	t.shape = s
	return t
}

// pushValues is [tape.Tape.PushValues], but panics.
func (r *recorder) pushValues(op string, n, scratch int) (at, spare int) {
	must(r.checkOpen(op))
	at, spare, err := r.tape.PushValues(n, scratch)
	if err != nil {
		panic(fault.Wrap(op, err))
	}
	return at, spare
}

// appendRecord gives a result its slots. Even an empty one has a slot, by which
// it can be known to be stale.
func (r *recorder) appendRecord(op string, rec record, n int) Tensor {
	r.hold(op, recordBytes)
	r.reserve(op, max(n, 1), 0)
	rec.before = r.tape.Mark()
	rec.result.slot = r.tape.Skip(max(n, 1))
	rec.after = r.tape.Mark()
	r.records.Append(rec)
	return Tensor{v: r.newVar(rec.result.slot, 0), form: ranged, at: rec.result.at}
}

// tapePack returns elements as a tensor, in the slots that they have if those are consecutive.
func (r *recorder) tapePack(op string, elements []Var) Tensor {
	variables := r.check(op, elements)
	at, _ := r.pushValues(op, len(elements), 0)
	values, consecutive := r.tape.Values()[at:], variables == len(elements)
	for i := range elements {
		values[i] = elements[i].v
		consecutive = consecutive && elements[i].id == elements[0].id+uint64(i)
	}
	if consecutive {
		return Tensor{v: elements[0], form: ranged, at: at}
	}
	r.reserve(op, len(elements), variables)
	first := r.tape.Nodes()
	for _, a := range elements {
		if a.r == nil {
			r.tape.AppendN(0)
		} else {
			r.tape.Append1(r.slot(op, a), 1)
		}
	}
	return Tensor{v: r.newVar(first, 0), form: ranged, at: at}
}

// tapeRoutine runs a plan and records it.
func (r *recorder) tapeRoutine(p *plan.Plan, operands []Tensor) Tensor {
	rec, singles := record{plan: p}, 0
	for i := range operands {
		t := &operands[i]
		if t.v.r != nil {
			r.slot(p.Name, t.v)
			if t.form != inert {
				rec.active |= 1 << i
			}
		}
		if t.form == single {
			singles++
		}
	}
	r.affordPlan(p)
	run, n := r.plans.Forward(p), p.Len()
	at, work := r.pushValues(p.Name, n+singles, run.WorkCells)
	if rec.active &= p.Differentiable; rec.active != 0 {
		r.hold(p.Name, int64(len(operands))*operandBytes)
		r.keepOperation(p, operands)
	}

	values, next := r.tape.Values(), at+n
	rec.operands = r.operands.Len()
	for i := range operands {
		t := &operands[i]
		o := operand{t.values, t.at, int(t.v.id - r.base)}
		if t.form == single {
			values[next], o.at = t.v.v, next
			next++
		}
		if rec.active != 0 {
			r.operands.Append(o)
		}
		run.Bind(p.InputSpace(i), o.cells(values))
	}
	run.Bind(0, values[work:])
	run.Bind(plan.OutSpace, values[at:])
	r.run(run)
	checkStatus(p, values[at:])
	if rec.active == 0 {
		return Tensor{v: r.edgeless(p.Name, 0), form: inert, at: at}
	}
	rec.result.at = at
	return r.appendRecord(p.Name, rec, n)
}

// run runs code that works on the tape's memory, which a user's code must not move.
func (r *recorder) run(run *plan.Run) {
	if run.User {
		r.tape.Pin(true)
		defer r.tape.Pin(false)
	}
	run.Run()
	runtime.KeepAlive(r)
}

// sweepAll propagates the adjoints from the end of the tape to its start.
func (r *recorder) sweepAll() {
	from := r.tape.Mark()
	for i := r.records.Len() - 1; i >= 0; i-- {
		rec := r.records.At(i)
		r.tape.Backward(sweep, from, rec.after)
		if from = rec.before; rec.plan != nil {
			r.reverse(rec)
		} else if rec.loop != nil {
			rec.loop.reverse(r, rec)
		}
	}
	r.tape.Backward(sweep, from, tape.Mark{})
	r.swept = r.tape.Nodes()
}

// reverse adds to the adjoints of the operands of a record.
func (r *recorder) reverse(rec *record) {
	p := rec.plan
	seeds := r.tape.Adjoints()[rec.result.slot:][:p.Len()]
	if p.Row != nil && p.Rows >= minSparseRows && countNonzero(seeds, p.Rows/sparseShare+1) <= p.Rows/sparseShare {
		r.reverseRows(rec, seeds)
		return
	} else if countNonzero(seeds, 1) == 0 {
		return
	}
	run := r.reverseRun(p, rec.active)
	_, work := r.pushValues(p.Name, 0, run.WorkCells)
	values := r.tape.Values()
	run.Bind(0, values[work:])
	run.Bind(plan.OutSpace, values[rec.result.at:])
	run.Bind(plan.SeedSpace, seeds)
	r.bindOperands(run, p, rec, 0)
	r.run(run)
}

// reverseRun returns the reverse of a plan. Making it may trace a user's rule,
// which must not disturb the sweep.
func (r *recorder) reverseRun(p *plan.Plan, active uint64) *plan.Run {
	r.tape.Pin(true)
	defer r.tape.Pin(false)
	return r.plans.Reverse(p, active)
}

// bindOperands binds the operands of a record, and their adjoints, for p: its
// plan, or the plan of the given row of it.
func (r *recorder) bindOperands(run *plan.Run, p *plan.Plan, rec *record, row int) {
	values, adjoints := r.tape.Values(), r.tape.Adjoints()
	for i := range rec.plan.Inputs {
		o, skip := r.operands.At(rec.operands+i), row*p.Shapes[i].Size()*int(rec.plan.Stepped>>i&1)
		run.Bind(p.InputSpace(i), o.cells(values)[skip:])
		if rec.active>>i&1 != 0 {
			run.Bind(p.TotalSpace(i), adjoints[o.slot+skip:])
		}
	}
}

// The reverse of a map with at least minSparseRows rows goes row by row if at most
// one in sparseShare has an adjoint.
const (
	sparseShare   = 128
	minSparseRows = 256
)

// reverseRows is reverse for a map, with a run for each row whose adjoint is not zero.
func (r *recorder) reverseRows(rec *record, seeds []float64) {
	p, rows := rec.plan.Row, rec.plan.Rows
	run, n := r.reverseRun(p, rec.active), p.Len()
	_, spare := r.pushValues(p.Name, 0, 2*n+1+run.WorkCells)
	scratch, results := r.tape.Values()[spare:], r.tape.Values()[rec.result.at:]
	out, seed, index := scratch[:n], scratch[n:2*n], scratch[2*n:]
	run.Bind(0, scratch[2*n+1:])
	run.Bind(plan.OutSpace, out)
	run.Bind(plan.SeedSpace, seed)
	run.Bind(p.InputSpace(len(p.Inputs)-1), index)
	at := 0
	for _, shape := range p.Results { // one result at a time, as the reverse is linear
		size := shape.Size()
		all := seeds[at*rows:][:size*rows]
		for i := findNonzero(all, 0); i < len(all); i = findNonzero(all, (i/size+1)*size) {
			row, from := i/size, 0
			for _, other := range p.Results {
				from += copy(out[from:][:other.Size()], results[from*rows+row*other.Size():])
			}
			clear(seed)
			copy(seed[at:][:size], all[row*size:])
			index[0] = float64(row)
			r.bindOperands(run, p, rec, row)
			r.run(run)
		}
		at += size
	}
}

// findNonzero returns the first position from i that is not ±0, or len(x).
func findNonzero(x []float64, i int) int {
	for ; i+4 <= len(x); i += 4 {
		if y := x[i : i+4]; (math.Float64bits(y[0])|math.Float64bits(y[1])|math.Float64bits(y[2])|math.Float64bits(y[3]))<<1 != 0 {
			break
		}
	}
	for i < len(x) && x[i] == 0 {
		i++
	}
	return i
}

// countNonzero counts up to limit.
func countNonzero(x []float64, limit int) (n int) {
	for i := 0; n < limit; n, i = n+1, i+1 {
		if i = findNonzero(x, i); i == len(x) {
			break
		}
	}
	return n
}
