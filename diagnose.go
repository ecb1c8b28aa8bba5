package ad

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A NonFiniteError names the operation where a NaN or an infinity began.
type NonFiniteError struct {
	Op         string    // the name of a primitive or an Op, or "input" or "constant"
	Operands   []float64 // their values
	Result     float64   // the value or derivative that is not finite
	InGradient bool      // the operation's derivative is at fault, not its value
	File       string    // where the user's code applies it
	Line       int
}

// Error names the operation and where it is applied.
func (e *NonFiniteError) Error() string {
	what := "is"
	if e.InGradient {
		what = "passes back the derivative"
	}
	operands := strings.ReplaceAll(strings.Trim(fmt.Sprint(e.Operands), "[]"), " ", ", ")
	return fmt.Sprintf("ad: %s:%d: %s(%s) %s %v", e.File, e.Line, e.Op, operands, what, e.Result)
}

// CheckFinite returns nil if the value and gradient of f at x are finite, and
// otherwise a [*NonFiniteError] for the first operation to blame. It passes over
// those that do no harm, such as the untaken side of a [Where]. It is slow.
func CheckFinite(f Func, x []float64) error { return checkFinite(function{scalar: f}, x) }

// CheckTensorFinite is [CheckFinite] for a function of a tensor. It blames whole
// tensor operations, and lists no operands for them.
func CheckTensorFinite(f TensorFunc, x []float64) error { return checkFinite(function{tensor: f}, x) }

func checkFinite(f function, x []float64) (err error) {
	const op = "CheckFinite"
	defer fault.Catch(&err)
	r := newTracer(defaultMaxBytes)
	defer r.trace.end()
	d := &debugLog{
		g: &r.trace.Graph, sites: make(map[stack]*stack),
		calls: make(map[graph.Ref]debugCall), arrays: make(map[graph.Ref]*debugArray),
	}
	r.trace.debug = d
	result := f.call(r, op, x)
	out := result.scalar(op)
	y := r.ref(op, out)
	d.note(r.trace, y, out.v)
	if !finite(out.v) {
		at := d.valueOrigin(y)
		return d.blame(at, d.values[at], false)
	}
	if at, derivative := d.gradientOrigin(y); at != graph.None {
		return d.blame(at, derivative, true)
	}
	return nil
}

func finite(x float64) bool { return !math.IsNaN(x - x) }

// A debugLog keeps the value and the call stack of each node of a trace.
type debugLog struct {
	g      *graph.Graph
	values []float64
	stacks []*stack
	sites  map[stack]*stack
	calls  map[graph.Ref]debugCall // by output
	arrays map[graph.Ref]*debugArray
}

type stack [12]uintptr

// A debugCall is one output of an Op.
type debugCall struct {
	name     string
	inputs   []graph.Ref
	partials []float64
}

// note records the nodes that are new, of which ref has the value z.
func (d *debugLog) note(t *tracer, ref graph.Ref, z float64) {
	var s stack
	runtime.Callers(2, s[:])
	if d.sites[s] == nil {
		d.sites[s] = new(s)
	}
	for r := graph.Ref(len(d.values)); r < t.Len(); r++ {
		value, _ := t.Constant(r)
		d.values, d.stacks = append(d.values, value), append(d.stacks, d.sites[s])
	}
	d.values[ref] = z
}

// numbers is the prims.Builder that computes.
type numbers struct{}

func (numbers) Const(c float64) float64                 { return c }
func (numbers) Apply(op prims.Op, x [3]float64) float64 { return op.Eval(x[0], x[1], x[2]) }

func (d *debugLog) operands(r graph.Ref) []graph.Ref {
	if n := d.g.At(r); n.Kind == graph.Prim {
		return n.Operands()
	}
	return d.calls[r].inputs
}

// chain returns what node r passes back to operand i of the given adjoint.
func (d *debugLog) chain(r graph.Ref, i int, adjoint float64) float64 {
	n := d.g.At(r)
	if n.Kind != graph.Prim {
		return prims.MulZero.Eval(adjoint, d.calls[r].partials[i], 0)
	} else if !n.Differentiable(i) {
		return 0
	}
	var args [3]float64
	for k, a := range n.Operands() {
		args[k] = d.values[a]
	}
	return prims.Chain(numbers{}, n.Op, i, args, d.values[r], adjoint)
}

// valueOrigin returns the first operation from which y inherits its value.
func (d *debugLog) valueOrigin(y graph.Ref) graph.Ref {
	tainted, first := map[graph.Ref]bool{y: true}, y
	for r := y; r >= 0; r-- {
		if !tainted[r] {
			continue
		}
		if a := d.arrays[r]; a != nil && a.plan != nil {
			first = r
			a.taint(d, tainted)
		} else if n := d.g.At(r); n.Kind == graph.Elem && d.arrays[n.Args[0]] != nil {
			d.taintElement(n.Args[0], int(n.Index()), tainted)
		}
		for i, a := range d.operands(r) {
			first = r
			if n := d.g.At(r); !finite(d.values[a]) && (n.Kind != graph.Prim || !n.Op.Routes() || d.chain(r, i, 1) != 0) {
				tainted[a] = true
			}
		}
	}
	return first
}

// gradientOrigin returns the first operation of the reverse sweep whose
// derivative is not finite and reaches an input, or None.
func (d *debugLog) gradientOrigin(y graph.Ref) (at graph.Ref, derivative float64) {
	scalars, worst := make([]debugAdjoint, y+1), debugAdjoint{origin: graph.None}
	scalars[y].value = 1
	for r := y; r >= 0; r-- {
		adjoint, n := scalars[r], d.g.At(r)
		switch a := d.arrays[r]; {
		case a != nil && r != inputBlock:
			a.passBack(d, r, scalars)
		case n.Kind == graph.Elem && d.arrays[n.Args[0]] != nil:
			d.arrays[n.Args[0]].adjoint(int(n.Index())).add(adjoint.value, adjoint, r)
		case n.Kind == graph.Elem && n.Args[0] == inputBlock:
			worst = worst.worse(adjoint)
		}
		for i, a := range d.operands(r) {
			scalars[a].add(d.chain(r, i, adjoint.value), adjoint, r)
		}
	}
	if inputs := d.arrays[inputBlock]; inputs != nil {
		for _, adjoint := range inputs.adjoints {
			worst = worst.worse(adjoint)
		}
	}
	return worst.origin, worst.first
}

const inputBlock graph.Ref = 0

// A debugAdjoint knows, if it is not finite, where that began.
type debugAdjoint struct {
	value  float64
	origin graph.Ref
	first  float64 // the derivative there
}

// add adds what node r passes back of its own adjoint.
func (a *debugAdjoint) add(term float64, from debugAdjoint, r graph.Ref) {
	was := a.value
	if a.value += term; !finite(was) || finite(a.value) {
		return
	}
	if a.origin, a.first = from.origin, from.first; finite(from.value) {
		a.origin, a.first = r, a.value
	}
}

// worse returns whichever went wrong earlier in the sweep.
func (a debugAdjoint) worse(b debugAdjoint) debugAdjoint {
	if !finite(b.value) && b.origin > a.origin {
		return b
	}
	return a
}

func (d *debugLog) blame(r graph.Ref, result float64, inGradient bool) error {
	e := &NonFiniteError{Op: d.calls[r].name, Result: result, InGradient: inGradient}
	for _, a := range d.operands(r) {
		e.Operands = append(e.Operands, d.values[a])
	}
	switch n := d.g.At(r); {
	case n.Kind == graph.Prim:
		e.Op = n.Op.String()
	case d.arrays[r] != nil:
		e.Op = d.arrays[r].plan.Name
	case n.Kind == graph.Const:
		e.Op = "constant"
	case e.Operands == nil:
		e.Op = "input"
	}
	library := reflect.TypeFor[Var]().PkgPath() + "."
	for frames, more := runtime.CallersFrames(d.stacks[r][:]), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, library) {
			e.File, e.Line = frame.File, frame.Line
			break
		}
	}
	return e
}
