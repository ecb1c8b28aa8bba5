package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/revolve"
	"github.com/ad/ad/internal/tolerance"
)

// A StepFunc stores in next the state that follows state at step i. It must
// depend on its arguments alone, and not change state or params.
type StepFunc = func(next, state, params []Var, i int)

// Checkpoint applies the steps 0 to steps−1 to state, which it overwrites with
// the result. On a tape, all that takes about budget bytes however many steps
// there are: it keeps snapshots of the state, spaced binomially, and the reverse
// pass runs steps again from those and records one at a time.
//
// Pass in params every other variable that the steps use; capturing one fails
// with [ErrMixedTapes]. Call [Data.Vars] outside the steps, and capture the result.
//
// A budget too small for one step fails with [ErrTapeFull] and the size needed.
// In a trace or inside [Grad], the steps are simply applied, and the budget does
// not hold.
//
// The reverse pass compares the steps with the forward run, and fails with
// [ErrChanged] if they differ, as when a number that they capture has changed.
func Checkpoint(state []Var, step StepFunc, steps int, params []Var, budget int64) {
	needFunction(checkpointOp, step != nil)
	if steps < 0 {
		panic(fault.New(checkpointOp, ErrShape, "there are %d steps", steps))
	}
	r := innermost(owner(state), owner(params))
	if !r.isTape() || r.traits().mirrorsTrace || steps == 0 {
		// The parameters may be part of state, and keep their first values.
		next, params := make([]Var, len(state)), slices.Clip(slices.Clone(params))
		for i := range steps {
			clear(next)
			step(next, slices.Clip(state), params, i)
			copy(state, next)
		}
		return
	}
	n := len(state)
	inputs := TensorOf(slices.Concat(state, params))
	c := &checkpoint{step: step, steps: steps, n: n, inputs: int(r.slot(checkpointOp, inputs.v))}
	c.constants, c.next = make([]Var, inputs.Len()), make([]Var, n)
	for i, v := range inputs.cells(checkpointOp) {
		c.constants[i] = Const(v)
	}
	c.share(budget)

	at, _ := r.pushValues(checkpointOp, c.slots*n, 0)
	r.hold(checkpointOp, sizeOf[checkpoint]()+varBytes*int64(inputs.Len()+n)+8*int64(c.slots))
	c.forward(r, at)
	c.final = valuesOf(c.constants[:n])
	result := r.appendRecord(checkpointOp, record{loop: c, result: operand{at: at}}, n)
	for i := range state {
		state[i] = Var{v: c.constants[i].v, r: r, id: result.v.id + uint64(i)}
	}
}

const checkpointOp = "Checkpoint"

// A checkpoint is a record of many steps. It is a [revolve.Loop].
type checkpoint struct {
	step     StepFunc
	steps, n int
	inputs   int // the slot of the first state, which the parameters follow

	tapeBytes int64 // for one step
	slots     int   // for snapshots; the first is of the first state
	schedule  revolve.Schedule
	snapshots []float64

	constants, next []Var // the state in hand and the parameters; scratch

	// What the forward run gave, for the reverse pass to compare with.
	final      []float64 // the last state
	firstSlope slope     // of step 0
}

// A slope stands for the Jacobian of a step: it is a weighted sum of the
// entries, and the same of their magnitudes.
type slope struct{ sum, size float64 }

// replayTolerance is relative. A recorded step rounds otherwise than one on
// constants, and a replay gathers the differences of many steps.
const replayTolerance = 1e-10

// share divides the budget between the tape for one step and the snapshots.
func (c *checkpoint) share(budget int64) {
	t := NewTape()
	defer func() { must(t.Close()) }()
	c.record(t.r, 0)
	c.firstSlope = c.rehearse(t.r) // tensor operations take more room in reverse
	step, snapshot := t.Stats().PeakBytes, 8*int64(c.n)+8
	// The Vars of the state and parameters on both tapes, and their adjoints.
	fixed := 88 * int64(len(c.constants))
	if need := fixed + step + snapshot; need > budget {
		panic(fault.New(checkpointOp, ErrTapeFull, "one step needs %d bytes and the budget is %d", need, budget))
	}
	// Later steps may be longer than the first, so the tape has room to spare.
	spare := budget - fixed - step - snapshot
	c.slots = 1 + int(min((spare-min(spare/2, max(step, spare/8)))/snapshot, int64(c.steps-1), int64(maxSnapshotCells/max(c.n, 1))))
	c.tapeBytes = budget - fixed - int64(c.slots)*snapshot
}

// rehearse sweeps the step that is recorded on r. If that fails, the slope is
// NaN, and the reverse pass reports the error if the derivative is needed.
func (c *checkpoint) rehearse(r *recorder) (s slope) {
	var err error
	defer nanOnError(&s.sum, &err)
	defer fault.Catch(&err)
	seeds := make([]float64, c.n)
	for k := range seeds {
		seeds[k] = float64(k + 1) // equal ones may cancel, and what is zero is passed over
	}
	r.backward(checkpointOp, c.next, seeds)
	for k, a := range r.tape.Adjoints()[:len(c.constants)] {
		a *= math.Sqrt(float64(k + 1))
		s.sum, s.size = s.sum+a, s.size+math.Abs(a)
	}
	return s
}

const maxSnapshotCells = 1 << 30

// record records step i on a tape of its own, from the state in hand.
func (c *checkpoint) record(r *recorder, i int) {
	r.reset(checkpointOp)
	r.reserve(checkpointOp, len(c.constants), 0)
	r.inputs = resize(r.inputs, len(c.constants))
	for k := range c.constants {
		r.inputs[k] = r.newVar(r.tape.Append0(), c.constants[k].v)
	}
	clear(c.next)
	c.step(c.next, r.inputs[:c.n:c.n], slices.Clip(r.inputs[c.n:]), i)
	r.check(checkpointOp, c.next)
}

// Advance takes the state in hand through the steps [from, to), as constants.
func (c *checkpoint) Advance(from, to int) {
	for i := from; i < to; i++ {
		clear(c.next)
		c.step(c.next, c.constants[:c.n:c.n], c.constants[c.n:], i)
		if owner(c.next) != nil {
			panic(fault.New(checkpointOp, ErrMixedTapes, "step %d captures a variable; pass it in params", i))
		}
		copy(c.constants, c.next)
	}
}

// Save copies the state in hand to a snapshot.
func (c *checkpoint) Save(slot int) {
	for k, a := range c.constants[:c.n] {
		c.snapshots[slot*c.n+k] = a.v
	}
}

// Restore copies a snapshot to the state in hand.
func (c *checkpoint) Restore(slot int) {
	for k, v := range c.snapshots[slot*c.n:][:c.n] {
		c.constants[k] = Const(v)
	}
}

// pinned runs f, which calls the step function, with the snapshots in place.
func (c *checkpoint) pinned(r *recorder, at int, f func()) {
	c.snapshots = r.tape.Values()[at:][:c.slots*c.n]
	r.tape.Pin(true)
	defer r.tape.Pin(false)
	f()
}

// forward leaves the last state in hand.
func (c *checkpoint) forward(r *recorder, at int) {
	c.pinned(r, at, func() {
		c.schedule = revolve.Start(c, c.slots)
		c.schedule.Reach(c, c.steps-1)
		c.Advance(c.steps-1, c.steps)
	})
}

func (c *checkpoint) reverse(r *recorder, rec *record) {
	adjoints := make([]float64, len(c.constants))
	copy(adjoints, r.tape.Adjoints()[rec.result.slot:][:c.n])
	if !slices.ContainsFunc(adjoints, func(a float64) bool { return a != 0 }) {
		return
	}
	t := NewTape(WithMaxBytes(c.tapeBytes))
	defer func() { must(t.Close()) }()
	after, now := slices.Clone(c.final), make([]float64, c.n)
	c.pinned(r, rec.result.at, func() {
		for i := c.steps - 1; i >= 0; i-- {
			c.schedule.Reach(c, i)
			c.record(t.r, i)
			c.checkStep(i, after, now)
			t.r.backward(checkpointOp, c.next, adjoints[:c.n])
			clear(adjoints[:c.n])
			for k, a := range t.r.tape.Adjoints()[:len(adjoints)] {
				adjoints[k] += a
			}
		}
		c.checkSlope(t.r)
	})
	totals := r.tape.Adjoints()[c.inputs:]
	for k, a := range adjoints {
		totals[k] += a
	}
}

// checkStep panics unless step i, which has just been recorded, has led to the
// state after it. It then makes after the state before the step, so that the
// steps in reverse join up from the final state to the first. Now is scratch.
func (c *checkpoint) checkStep(i int, after, now []float64) {
	for k := range now {
		now[k] = c.next[k].v
	}
	step := func(x Tensor) Tensor {
		next, all := make([]Var, c.n), slices.Clip(x.Vars(nil))
		c.step(next, all[:c.n:c.n], all[c.n:], i)
		return TensorOf(next)
	}
	measure := func(sizes []float64) { measureTerms(sizes, step, TensorOf(c.constants)) }
	if k := tolerance.FirstChanged(after, now, replayTolerance, measure); k >= 0 {
		panic(fault.New(checkpointOp, ErrChanged, "step %d gave %v in element %d and now gives %v; %s", i, after[k], k, now[k], stepAdvice))
	}
	for k := range after {
		after[k] = c.constants[k].v
	}
}

// checkSlope panics unless step 0, which is recorded on r, has the derivatives
// that it had. Values alone would not show a new factor on a state of zeros.
func (c *checkpoint) checkSlope(r *recorder) {
	was, now := c.firstSlope, c.rehearse(r)
	if math.Abs(now.sum-was.sum) > replayTolerance*(1+was.size) {
		panic(fault.New(checkpointOp, ErrChanged, "the derivatives of step 0 are not what they were; %s", stepAdvice))
	}
}

const stepAdvice = "what a step captures must not change before the sweep, so pass that in params"
