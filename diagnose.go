package ad

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/diagnose"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/trace"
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
	return fmt.Sprintf("ad: %s:%d: %s(%s) %s %v", e.File, e.Line, e.Op, listed(e.Operands), what, e.Result)
}

// CheckFinite returns nil if the value and gradient of f at x are finite, and
// otherwise a [*NonFiniteError] for the first operation to blame. It passes over
// those that do no harm, such as the untaken side of a [Where]. It is slow.
func CheckFinite(f Func, x []float64) error { return checkFinite(function{scalar: f}, x) }

// CheckTensorFinite is [CheckFinite] for a function of a tensor. It blames whole
// tensor operations, and lists no operands for them.
func CheckTensorFinite(f TensorFunc, x []float64) error { return checkFinite(function{tensor: f}, x) }

func checkFinite(f function, x []float64) error {
	return diagnosed("CheckFinite", f, x, finiteTrace, func(log *diagnose.Log, y graph.Ref) error {
		if n := log.NonFinite(y); n != nil {
			return &NonFiniteError{n.Op, n.Operands, n.Result, n.InGradient, n.File, n.Line}
		}
		return nil
	})
}

// A SingularError names an operation that is applied exactly at a kink, a jump or a pole.
type SingularError struct {
	Op       string    // the function or method that the user's code calls, such as "Sqrt"
	Operands []float64 // the numbers that are at such a point
	File     string    // where it calls that
	Line     int
}

// Error names the operation and where it is applied.
func (e *SingularError) Error() string {
	return fmt.Sprintf("ad: %s:%d: %s is not smooth at (%s)", e.File, e.Line, e.Op, listed(e.Operands))
}

// CheckSmooth returns a [*SingularError] for the first operation that f applies at x
// exactly where that is not smooth: Abs, Sqrt or Norm at 0, Max or a comparison at a
// tie, and the like. The derivatives of f at x may then be wrong though finite, even if
// f as a whole is smooth, as cos √(x·x) is at 0. Otherwise it returns nil.
//
// It passes over operations that do not affect the result, and operands that have no
// derivative by x. It takes what [NewOp], [NewRuleOp] and [NewTensorOp] make to be
// smooth. It is slow, and calls the functions of a [Stream] or [MapRows] for each element.
func CheckSmooth(f Func, x []float64) error { return checkSmooth(function{scalar: f}, x) }

// CheckTensorSmooth is [CheckSmooth] for a function of a tensor.
func CheckTensorSmooth(f TensorFunc, x []float64) error { return checkSmooth(function{tensor: f}, x) }

func checkSmooth(f function, x []float64) error {
	return diagnosed("CheckSmooth", f, x, smoothTrace, func(log *diagnose.Log, y graph.Ref) error {
		if s := log.Singular(y); s != nil {
			return &SingularError{s.Called, s.Operands, s.File, s.Line}
		}
		return nil
	})
}

func listed(numbers []float64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
}

// diagnosed traces f at x under a log, and returns the verdict on that and the node
// of the result.
func diagnosed(op string, f function, x []float64, k kind, verdict func(*diagnose.Log, graph.Ref) error) (err error) {
	defer fault.Catch(&err)
	r := openTrace(k, op, new(trace.Trace), defaultMaxBytes)
	defer r.trace.end()
	log := diagnose.NewLog(&r.trace.Graph)
	r.trace.log = log
	result := f.call(r, op, x)
	out := result.scalar(op)
	y := r.ref(op, out)
	log.Note(y, out.v)
	return verdict(log, y)
}

// loggedRoutine describes for a log the plan p, which has given results for operands
// that start at the given offsets in their blocks.
func loggedRoutine(p *plan.Plan, results []float64, operands []Tensor, blocks []graph.Ref, offsets []int32) *diagnose.Routine {
	vector := func(values []float64) Tensor {
		return Tensor{form: inert, shape: array.NewShape(p.Name, len(values)), values: values}
	}
	routine := &diagnose.Routine{Name: p.Name}
	var constants []Tensor
	for i, t := range operands {
		if t.v.r = nil; t.form != single {
			t.form = inert
		}
		constants = append(constants, t)
		routine.Operands = append(routine.Operands, diagnose.Operand{Block: blocks[i], At: int(offsets[i]), Values: t.Values(nil)})
	}
	constants = slices.Clip(append(constants, vector(results)))
	routine.Pullback = func(i int, adjoint []float64) []float64 {
		if p.Differentiable>>i&1 == 0 {
			return nil
		}
		return applyPlan(p.Transposed(1<<i), append(constants, vector(adjoint))).values
	}
	routine.Pushforward = func(i int, tangent []float64) []float64 {
		if p.Differentiable>>i&1 == 0 {
			return nil
		}
		// The operands are as in sweepArrayForward.
		forward := p.Transposed(1 << i).Transposed(1 << len(constants))
		return applyPlan(forward, append(constants, vector(results), vector(tangent), vector(tangent))).values
	}
	return routine
}
