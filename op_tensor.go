package ad

import (
	"slices"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/reentry"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A TensorOp is a tensor operation of the user's own. Goroutines may share it.
type TensorOp struct {
	op       *array.Op
	stateful *statefulRule // nil unless the rule has a State
}

// A TensorRule defines a [TensorOp]. Its functions must depend on their
// arguments alone, keep none of them, and be safe to call from any goroutine.
type TensorRule struct {
	// Name appears in errors and listings.
	Name string
	// Shape returns the shape of the result for operands of the given shapes.
	Shape func(operands [][]int) ([]int, error)
	// Eval stores the result in out, which starts as zeros. An error that it
	// returns, which might wrap ErrDomain, is that of the operation.
	Eval func(out []float64, operands [][]float64, shapes [][]int) error
	// Reverse stores in adjoints those of the operands, given that of the result.
	// They start as zeros. It is written in tensor operations, so the operation
	// has derivatives of every order. It is traced once for each set of shapes,
	// and so may compare variables as in a Branch, but must not read their values.
	Reverse func(adjoints []Tensor, adjoint, result Tensor, operands []Tensor)
	// State, if not nil, returns how many numbers Eval keeps for Reverse, such as a
	// factorisation. Eval stores them in out, after the result, and Reverse gets them
	// as a vector after the operands. They have no derivative, so a higher derivative
	// that needs one is NaN. To avoid that, hand state.StopGradient() to a second
	// operation along with the operands, and let its rule account for those.
	State func(operands [][]int) int
}

// NewTensorOp returns the operation that a rule defines. If the rule has no
// Reverse, a derivative that is needed fails with [ErrDerivative].
func NewTensorOp(rule TensorRule) *TensorOp {
	if rule.State != nil && rule.Shape != nil {
		s := &statefulRule{TensorRule: rule}
		return &TensorOp{NewTensorOp(s.plain()).op, s}
	}
	return &TensorOp{op: array.NewOp(rule.Name, func(b *array.Builder, _ []int) {
		shapes := b.Shapes()
		if rule.Shape == nil {
			panic(errNil(rule.Name, "the Shape of its TensorRule"))
		} else if rule.Eval == nil {
			panic(errNil(rule.Name, "the Eval of its TensorRule"))
		}
		dims, err := rule.Shape(dimsOf(shapes))
		if err != nil {
			panic(b.Wrap(err))
		}
		result := array.NewShape(rule.Name, dims...)
		// The user sees copies, as the cells may be in memory that is later unmapped.
		pool := sync.Pool{New: func() any { return newEvalScratch(shapes, result) }}
		b.Call(array.Custom{
			Dims: result.Dims(),
			Eval: func(out []float64, in [][]float64) error {
				s := pool.Get().(*evalScratch)
				defer pool.Put(s)
				for i := range in {
					copy(s.in[i], in[i])
				}
				clear(s.out)
				err := rule.Eval(s.out, s.in, s.dims)
				copy(out, s.out)
				return err
			},
			Reverse: func(active uint64) array.Body { return rule.traceReverse(shapes, result, active) },
		})
	})}
}

// Apply applies the operation to at most 40 operands.
func (op *TensorOp) Apply(operands ...Tensor) Tensor {
	if op == nil || op.op == nil {
		panic(errUnmade("TensorOp.Apply", "TensorOp", "NewTensorOp"))
	} else if len(operands) > maxOperands-firstTensorOperand {
		panic(fault.New(op.op.Name, ErrShape, "it has %d operands and the limit is %d", len(operands), maxOperands-firstTensorOperand))
	}
	result := apply(op.op, nil, operands...)
	if op.stateful != nil {
		return result.view(0, op.stateful.resultShape(operands))
	}
	return result
}

type evalScratch struct {
	out  []float64
	in   [][]float64
	dims [][]int
}

func newEvalScratch(shapes []array.Shape, result array.Shape) *evalScratch {
	s := &evalScratch{out: make([]float64, result.Size()), in: make([][]float64, len(shapes)), dims: dimsOf(shapes)}
	for i := range shapes {
		s.in[i] = make([]float64, shapes[i].Size())
	}
	return s
}

func dimsOf(shapes []array.Shape) [][]int {
	dims := make([][]int, len(shapes))
	for i := range shapes {
		dims[i] = shapes[i].Dims()
	}
	return dims
}

// traceReverse traces the rule for the operands in the set active; see [array.Custom].
func (rule *TensorRule) traceReverse(shapes []array.Shape, result array.Shape, active uint64) array.Body {
	op, n := rule.Name, len(shapes)
	if rule.Reverse == nil {
		panic(fault.New(op, ErrDerivative, "it has no reverse rule"))
	}
	r := openTrace(ruleTrace, op, new(trace.Trace), defaultMaxBytes)
	defer r.trace.end()
	var args []Tensor
	var inputs, outputs []graph.Ref
	for _, shape := range append(shapes[:n:n], result, result) {
		t := r.traceInput(op, loop.Buffer{}, shape, nil)
		args, inputs = append(args, t), append(inputs, r.ref(op, t.v))
	}
	adjoints := make([]Tensor, n)
	for i := range adjoints {
		adjoints[i] = args[i].ZerosLike()
	}
	runRule(func() {
		branching(op, r, frame{tensors: adjoints}, func() { rule.Reverse(adjoints, args[n+1], args[n], slices.Clip(slices.Clone(args[:n]))) })
	})
	r.trace.checkAnnounced()
	for i, adjoint := range adjoints {
		if active>>i&1 == 0 {
			continue
		} else if adjoint.shape != shapes[i] {
			panic(fault.New(op, ErrShape, "its rule gives operand %d, of shape %v, an adjoint of shape %v", i, shapes[i], adjoint.shape))
		}
		outputs = append(outputs, r.output(op, maskUnused(adjoint, args[n+1])))
	}
	return r.recoverBody(inputs, outputs, nil)
}

// runRule calls f, which traces a rule, apart from any region that is being traced.
func runRule(f func()) { reentry.Rules.Run(func() { rootMark.Run(f) }) }

// maskUnused returns what a rule gave, with zeros for its NaNs if the whole seed
// is zero. A tape passes over such an operation, and a program must agree. The
// mask is a product, so that a derivative by the seed is still seen to be NaN.
func maskUnused(adjoint, seed Tensor) Tensor {
	keep := elementwise(prims.Equal, adjoint, adjoint).Add(seed.StopGradient().Abs().Sum())
	return keep.Where(adjoint, elementwise(prims.MulZero, seed.Sum(), adjoint.StopGradient()))
}

// NewRuleOp is like [NewOp], but the Jacobian is stated in operations on
// variables, so that the primitive has derivatives of every order. The function
// eval stores the outputs in y. The function jacobian stores ∂y[i]/∂x[j] in
// jac[i*inputs+j]; it may use the operation itself, and must not read the values of its
// arguments. On a tape each call is a tensor operation, and costs more than one
// of NewOp's. Inputs times outputs may be at most 65,536.
func NewRuleOp(name string, inputs, outputs int, eval func(y, x []float64), jacobian func(jac, y, x []Var)) (*Op, error) {
	if err := checkSignature("NewRuleOp", name, inputs, outputs, maxBodyNodes); err != nil {
		return nil, err
	}
	if eval == nil {
		return nil, errNil("NewRuleOp", "eval")
	}
	tensor := NewTensorOp(TensorRule{
		Name:  name,
		Shape: func([][]int) ([]int, error) { return []int{outputs}, nil },
		Eval:  func(out []float64, in [][]float64, _ [][]int) error { eval(out, in[0]); return nil },
		Reverse: func(adjoints []Tensor, adjoint, result Tensor, operands []Tensor) {
			if jacobian == nil {
				panic(fault.New(name, ErrDerivative, "its jacobian is nil"))
			}
			jac := make([]Var, inputs*outputs)
			jacobian(jac, slices.Clip(result.Vars(nil)), slices.Clip(operands[0].Vars(nil)))
			adjoints[0] = elementwise(prims.MulZero, adjoint.BroadcastAlong(1, inputs), TensorOf(jac, outputs, inputs)).Sum(0)
		},
	})
	op := &Op{name: name, inputs: inputs, outputs: outputs, tensor: tensor.op, eval: func(y, _, x []float64) { eval(y, x) }}
	routine := tensor.op.Routine(nil, []array.Shape{array.NewShape(name, inputs)}, array.MaxSize)
	op.function = trace.Function{Name: name, ID: routine.ID, Inputs: inputs, Outputs: outputs, Routine: routine}
	return op, nil
}

// asTensorOp returns a primitive made by NewOp as an operation on a vector. A
// nest uses that, so that a missing second derivative is found when it is needed.
func (op *Op) asTensorOp() *array.Op {
	return array.NewOp(op.name, func(b *array.Builder, _ []int) {
		r := openTrace(ruleTrace, op.name, new(trace.Trace), defaultMaxBytes)
		defer r.trace.end()
		x := r.traceInput(op.name, loop.Buffer{}, b.Shapes()[0], nil)
		y := make([]Var, op.outputs)
		op.traceCall(r, y, x.Vars(nil), Const(1))
		out := TensorOf(y)
		b.Inline(r.recoverBody([]graph.Ref{r.ref(op.name, x.v)}, []graph.Ref{r.ref(op.name, out.v)}, []array.Shape{out.shape}))
	})
}
