package ad

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/diagnose"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/trace"
)

// A GradientError reports a derivative that finite differences contradict.
type GradientError struct {
	Input    int     // the index of the input that disagrees most
	Gradient float64 // its derivative, from the tape
	Estimate float64 // the nearest central difference
}

// Error names the input and gives both numbers.
func (e *GradientError) Error() string {
	return fmt.Sprintf("ad: the derivative by input %d is %g, but finite differences give %g", e.Input, e.Gradient, e.Estimate)
}

// CheckGradient compares the gradient of f at x with central differences. Use
// it to test an [Op]. A derivative g agrees with an estimate e if
// |g − e| ≤ tol·max(1, |g|, |e|); 1e-6 suits most functions. If some input
// agrees at none of several step sizes, the error is a [*GradientError]. A step
// at which f fails with [ErrDomain] is passed over, unless all do.
func CheckGradient(f Func, x []float64, tol float64) (err error) {
	t := NewTape()
	defer func() { err = errors.Join(err, t.Close()) }()
	grad := make([]float64, len(x))
	if _, err := t.Gradient(grad, f, x); err != nil {
		return err
	}
	worst, err := compareWithDifferences(grad, 1, x, tol, func(y, x []float64) (err error) {
		defer fault.Catch(&err)
		y[0] = (&function{scalar: f}).record(t.r, "CheckGradient", x, nil).v.v
		return nil
	})
	if worst == nil {
		return err
	}
	return &GradientError{worst.input, worst.derivative, worst.estimate}
}

// A HessianError reports a second derivative that differences of the gradient contradict.
type HessianError struct {
	Row, Column int     // the entry that disagrees most
	Hessian     float64 // its value, from the program
	Estimate    float64 // the nearest central difference of gradient Row along input Column
}

// Error names the entry and gives both numbers.
func (e *HessianError) Error() string {
	return fmt.Sprintf("ad: the second derivative by inputs %d and %d is %g, but differences of the gradient give %g",
		e.Row, e.Column, e.Hessian, e.Estimate)
}

// CheckHessian compares [Program.Hessian] of f at x with central differences of
// the gradient on a tape. Entries agree as for [CheckGradient]. If one agrees at none
// of several step sizes, the error is a [*HessianError]. It takes between 2 and 10
// gradients for each input.
func CheckHessian(f Func, x []float64, tol float64) (err error) {
	if n := int64(len(x)); n > defaultMaxBytes/8/max(n, 1) {
		return fault.New("CheckHessian", ErrTapeFull, "the Hessian of %d inputs needs more than %d bytes", n, int64(defaultMaxBytes))
	}
	p, err := Compile(f, x)
	if err != nil {
		return err
	}
	t := NewTape()
	defer func() { err = errors.Join(err, p.Close(), t.Close()) }()
	hess := make([]float64, len(x)*len(x))
	if err := p.Hessian(hess, x); err != nil {
		return err
	}
	worst, err := compareWithDifferences(hess, len(x), x, tol, func(grad, x []float64) error {
		_, err := t.Gradient(grad, f, x)
		return err
	})
	if worst == nil {
		return err
	}
	return &HessianError{worst.output, worst.input, worst.derivative, worst.estimate}
}

// A disagreement is an entry of a Jacobian, with the difference that comes nearest to it.
type disagreement struct {
	output, input        int
	derivative, estimate float64
	gap                  float64 // relative; +Inf if either is not finite
}

// consider keeps the estimate e if it is the nearest so far.
func (d *disagreement) consider(e float64) {
	gap := math.Abs(d.derivative-e) / max(1, math.Abs(d.derivative), math.Abs(e))
	if gap < d.gap {
		d.estimate, d.gap = e, gap
	} else if math.IsNaN(d.estimate) {
		d.estimate = e
	}
}

// compareWithDifferences returns the entry of jac that central differences contradict
// most, or nil if all are within tol. The matrix is the Jacobian of f at x, row by row.
// With an error of f, there is no entry.
func compareWithDifferences(jac []float64, outputs int, x []float64, tol float64, f func(y, x []float64) error) (*disagreement, error) {
	var worst *disagreement
	moved, below, above := slices.Clone(x), make([]float64, outputs), make([]float64, outputs)
	column := make([]disagreement, outputs)
	for j := range x {
		for i := range column {
			column[i] = disagreement{i, j, jac[i*len(x)+j], math.NaN(), math.Inf(1)}
		}
		most := column[0] // of this column
		var outside error // from a step that has left the domain of f
		// No one step suits every scale of input and of curvature.
		large, small := max(1, math.Abs(x[j])), math.Abs(x[j])
		for _, h := range []float64{1e-5 * large, 1e-5 * small, 1e-3 * large, 1e-7 * large, 1e-7 * small} {
			lo, hi := x[j]-h, x[j]+h
			if lo == hi {
				continue
			}
			moved[j] = hi
			err := f(above, moved)
			if err == nil {
				moved[j] = lo
				err = f(below, moved)
			}
			if errors.Is(err, ErrDomain) {
				outside = err
				continue
			} else if err != nil {
				return nil, err
			}
			for i := range column {
				column[i].consider((above[i] - below[i]) / (hi - lo))
			}
			most = slices.MaxFunc(column, func(a, b disagreement) int { return cmp.Compare(a.gap, b.gap) })
			if most.gap <= tol {
				break
			}
		}
		moved[j] = x[j]
		if math.IsNaN(most.estimate) && outside != nil {
			return nil, outside
		} else if !(most.gap <= tol) && (worst == nil || most.gap > worst.gap) {
			worst = &most
		}
	}
	return worst, nil
}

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
		t.v.r = nil
		if t.form != single {
			t.form = inert
		}
		constants = append(constants, t)
		routine.Operands = append(routine.Operands, diagnose.Operand{Block: blocks[i], At: int(offsets[i]), Values: t.Values(nil)})
	}
	constants = slices.Clip(append(constants, vector(results)))
	// The reverse of p takes its operands, its results, and the adjoint of those.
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
		// The reverse is linear in that adjoint, so its own reverse by it is the forward
		// derivative. The adjoint and the first reverse's result need only have the right size.
		forward := p.Transposed(1 << i).Transposed(1 << len(constants))
		return applyPlan(forward, append(constants, vector(results), vector(tangent), vector(tangent))).values
	}
	return routine
}
