package adtest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/target"
)

// A truth is what the model says of a program at a point.
type truth struct {
	x, v, w []float64 // the point, a direction, and weights for the results

	values, jacobian, jv, wj []bounded
	weighted                 []bounded // the Hessian of the weighted sum
	hessian, hv              []bounded // only for one result
}

func (p *program) truth(r *rand.Rand) *truth {
	t, m := &truth{x: numbers(r, p.inputs), v: numbers(r, p.inputs), w: numbers(r, p.outputs())}, new(model)
	kind := m.constant(bounded{})
	x := m.fresh(mapped(t.x, kind.like))
	y := p.frame(kind).callScalars(p.main, x)
	t.values, t.jacobian = mapped(y, func(a num) bounded { return a.node.bounded }), jacobian(y, x)
	t.jv, t.wj = multiply(t.jacobian, len(y), len(x), 1, t.v), multiply(t.jacobian, len(x), 1, len(x), t.w)
	t.weighted = symmetric(jacobian(m.pullback(y, mapped(t.w, kind.like), x), x), len(x))
	if len(y) == 1 {
		t.hessian = symmetric(jacobian(m.pullback(y, []num{kind.like(1)}, x), x), len(x))
		t.hv = multiply(t.hessian, len(x), len(x), 1, t.v)
	}
	return t
}

// multiply returns the product of v with a matrix that has the given strides.
func multiply(a []bounded, rows, down, across int, v []float64) []bounded {
	return tabulate(rows, func(i int) (total bounded) {
		for j, c := range v {
			total = total.plus(a[i*down+j*across].times(exactly(c)))
		}
		return total
	})
}

// symmetric gives each entry the error of its mirror image too, as the library may compute either.
func symmetric(a []bounded, n int) []bounded {
	return tabulate(n*n, func(i int) bounded {
		return bounded{a[i].value, max(a[i].err, a[i%n*n+i/n].err), a[i].size}
	})
}

// A tally counts the numbers that were compared, and those that the model could not judge,
// the sparse matrices that were computed in blocks and by colouring, and the calls that
// have shown a build to rewind a loop.
type tally struct{ compared, skipped, inBlocks, coloured, rewound int }

// A failure is a call that went wrong.
type failure struct{ call, detail string }

func (f *failure) Error() string { return f.call + ": " + f.detail }

// A checker compares the calls of one program with the model. It panics with a *failure.
type checker struct {
	*program
	*truth
	tally
	mode    string // how the program is being run
	cramped bool   // whether that is with little memory
	unread  bool   // some data could not be set for a clone
}

// check runs a program in every way, at the traced point and at others.
func check(p *program) (counts tally, failed *failure) {
	const points = 3
	c := &checker{program: p, mode: "in the model"}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *failure:
			failed = cause
		case runtime.Error:
			failed = &failure{"a crash", fmt.Sprintf("%s: %v\n%s", c.mode, cause, debug.Stack())}
		default:
			failed = &failure{"a panic", fmt.Sprintf("%s: %v", c.mode, cause)}
		}
	}()
	tape := ad.NewTape(ad.WithWorkers(1 + p.variant/settings%2))
	defer tape.Close()
	builds := []*build{{setting: setting(p.variant % settings)}}
	if !p.miniature { // try each choice both ways
		builds = append(builds, &build{setting: settings - 1 - builds[0].setting})
	}
	if p.loops {
		builds = append(builds, &build{setting: setting(p.variant/3%settings) | cramped})
	}
	r := rand.New(rand.NewPCG(p.seed, 2))
	for point := range points {
		for _, d := range p.replaced {
			d.change(r)
		}
		c.truth = p.truth(r)
		onTape := c.checkTape(tape)
		for _, b := range builds {
			if c.mode, c.cramped = b.setting.String(), b.setting&cramped != 0; point == 0 && c.compile(b) {
				defer b.Close()
			}
			if b.Program != nil {
				c.checkBuild(b, onTape)
			}
		}
	}
	c.cramped = false
	if p.seed%2 == 0 {
		c.checkSparseOnTape(builds[0])
	}
	c.checkBatches(slices.DeleteFunc(builds, func(b *build) bool { return b.setting&cramped != 0 }), r)
	return c.tally, nil
}

// A setting is a set of choices of how to compile.
type setting int

const (
	interpreted setting = 1 << iota
	withWorkers
	shrunk
	strict
	settings = 1 << iota

	// cramped is only for programs with loops. It leaves no room for their states, and so
	// refuses what differentiates their reverse.
	cramped setting = settings
)

func (s setting) String() string {
	return fmt.Sprintf("compiled (interpreter %t, workers %t, shrunk thresholds %t, strict order %t, little memory %t)",
		s&interpreted != 0, s&withWorkers != 0, s&shrunk != 0, s&strict != 0, s&cramped != 0)
}

func (s setting) options() (opts []ad.Option) {
	if s&interpreted != 0 {
		opts = append(opts, ad.WithInterpreter())
	}
	if s&withWorkers != 0 {
		opts = append(opts, ad.WithWorkers(3))
	}
	if s&strict != 0 {
		opts = append(opts, ad.WithStrictOrder())
	}
	if s&cramped != 0 {
		opts = append(opts, ad.WithMaxBytes(64<<20))
	}
	return opts
}

// setThresholds must hold during every call, since any of them may compile.
func (s setting) setThresholds() (restore func()) {
	to := *target.Current()
	if s&shrunk != 0 {
		to = target.Shrunk()
	}
	if s&shrunk != 0 && s&strict != 0 {
		to.TrialPercent = 0 // or blocks would leave colouring nothing to do
	}
	if s&cramped != 0 {
		to.MaxStateBytes = 0
	}
	return target.Set(to)
}

// A build is a program compiled with a setting, and the sparse matrices that its calls reuse.
type build struct {
	*ad.Program
	setting                     setting
	jacobian, hessian, weighted ad.Sparse
}

// whyInterpreted says why no program can run as machine code here, if none can.
var whyInterpreted = sync.OnceValue(func() string {
	p := must(ad.Compile(ad.Sum, []float64{1, 2}))
	defer p.Close()
	return p.Stats().Interpreted
})

// tooLong reports whether err is a refusal, for want of memory, to differentiate a loop's reverse.
func (c *checker) tooLong(err error) bool {
	return c.cramped && errors.Is(err, ad.ErrTapeFull) && strings.Contains(err.Error(), "only gradients")
}

// compile reports whether it has made the program.
func (c *checker) compile(b *build) bool {
	defer b.setting.setThresholds()()
	var err error
	switch opts := b.setting.options(); {
	case c.ofTensor:
		b.Program, err = ad.CompileTensor(c.tensorFunc, c.x, opts...)
	case c.outputs() == 1:
		b.Program, err = ad.Compile(c.scalarFunc, c.x, opts...)
	default:
		b.Program, err = ad.CompileVector(c.vectorFunc, c.outputs(), c.x, opts...)
	}
	if c.tooLong(err) { // by a nest
		return false
	}
	c.succeeds("Compile", err)
	// Shrunk thresholds leave some kernels to the interpreter on purpose.
	if stats := b.Stats(); b.setting&(interpreted|shrunk) == 0 && stats.Interpreted != whyInterpreted() {
		c.fail("Stats", "it is interpreted: %s", stats.Interpreted)
	}
	if m, n := b.Dims(); m != c.outputs() || n != c.inputs {
		c.fail("Dims", "%d×%d", m, n)
	}
	if c.variant >= 256-settings && (b.Listing() == "" || !strings.HasPrefix(b.DOT(), "digraph")) {
		c.fail("Listing", "%q and %q", b.Listing(), b.DOT())
	}
	return true
}

func (c *checker) fail(call, format string, args ...any) {
	panic(&failure{call, fmt.Sprintf("%s: %s\nat x = %v, v = %v, w = %v", c.mode, fmt.Sprintf(format, args...), c.x, c.v, c.w)})
}

func (c *checker) succeeds(call string, err error) {
	if err != nil {
		c.fail(call, "%v", err)
	}
}

// expect compares what a call stores in two slices with the model, and returns
// the second. Both start as NaN, so that the call must store every element.
func (c *checker) expect(call string, want, want2 []bounded, run func(got, got2 []float64) error) []float64 {
	want, split := slices.Concat(want, want2), len(want)
	got := slices.Repeat([]float64{math.NaN()}, len(want))
	err := run(got[:split:split], got[split:])
	if c.opaque && errors.Is(err, ad.ErrDerivative) && strings.Contains(call, "Hessian") {
		return nil
	} else if c.tooLong(err) {
		c.rewound++
		return nil
	}
	c.succeeds(call, err)
	for i, w := range want {
		switch {
		case !w.sharp():
			c.skipped++
		case w.admits(got[i]):
			c.compared++
		default:
			c.fail(call, "number %d of %d+%d is %v, and the model gives %v ± %.1e", i, split, len(want2), got[i], w.value, w.err)
		}
	}
	return got[split:]
}

// checkTape compares the tape, and nests on it, with the model. It returns the tape's values.
func (c *checker) checkTape(tape *ad.Tape) []float64 {
	c.mode, c.cramped = "on the tape", false
	values := c.expect("Tape.Jacobian", c.jacobian, c.values, func(jac, y []float64) error { return tape.Jacobian(jac, y, c.vectorFunc, c.x) })
	c.expect("Tape.TensorBackward", c.wj, c.values, func(wj, y []float64) error {
		tape.Reset()
		x := tape.Tensor(c.x)
		results := c.tensorFunc(x)
		tape.TensorBackward(results, c.w)
		x.Adjoints(wj[:0])
		results.Values(y[:0])
		return nil
	})
	v := ad.ConstTensor(c.v)
	c.expect("TensorTangent", c.jv, nil, func(jv, _ []float64) error {
		tape.Reset()
		_, dy := ad.TensorTangent(c.tensorFunc, tape.Tensor(c.x), v)
		dy.Values(jv[:0])
		return nil
	})
	if c.outputs() == 1 {
		c.expect("the Hessian by TensorGrad", c.hv, c.jv, func(hv, jv []float64) (err error) {
			jv[0], err = tape.TensorGradient(hv, func(x ad.Tensor) ad.Tensor { return ad.TensorGrad(c.tensorFunc, x).Dot(v) }, c.x)
			return err
		})
	}
	return values
}

// checkBuild compares every call of a compiled program with the model.
func (c *checker) checkBuild(b *build, onTape []float64) {
	defer b.setting.setThresholds()()
	if c.outputs() == 1 {
		c.expect("Gradient", c.jacobian, c.values, func(grad, y []float64) (err error) { y[0], err = b.Gradient(grad, c.x); return err })
		c.expect("Value", c.values, nil, func(y, _ []float64) (err error) { y[0], err = b.Value(c.x); return err })
	}
	values := c.expect("Values", nil, c.values, func(_, y []float64) error { return b.Values(y, c.x) })
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	if b.setting&strict != 0 && c.permit == arithmetic && !slices.EqualFunc(values, onTape, sameBits) {
		c.fail("WithStrictOrder", "the values are %v, and the tape's %v", values, onTape)
	}
	c.expect("TransposeVec", c.wj, nil, func(wj, _ []float64) error { return b.TransposeVec(wj, c.x, c.w) })
	c.expect("JacobianVec", c.jv, nil, func(jv, _ []float64) error { return b.JacobianVec(jv, c.x, c.v) })
	c.expect("Jacobian", c.jacobian, c.values, func(jac, y []float64) error { return b.Jacobian(jac, y, c.x) })
	c.expect("SparseJacobian", c.jacobian, c.values, func(jac, y []float64) error {
		return densely(jac, &b.jacobian, func(s *ad.Sparse) (bool, error) { return b.SparseJacobian(s, y, c.x) })
	})
	c.expect("WeightedHessian", c.weighted, nil, func(hess, _ []float64) error { return b.WeightedHessian(hess, c.x, c.w) })
	c.expect("SparseWeightedHessian", c.weighted, nil, func(hess, _ []float64) error {
		return densely(hess, &b.weighted, func(s *ad.Sparse) (bool, error) { return b.SparseWeightedHessian(s, c.x, c.w) })
	})
	if c.outputs() == 1 {
		c.expect("HessianVec", c.hv, nil, func(hv, _ []float64) error { return b.HessianVec(hv, c.x, c.v) })
		c.expect("Hessian", c.hessian, nil, func(hess, _ []float64) error { return b.Hessian(hess, c.x) })
		c.expect("SparseHessian", c.hessian, nil, func(hess, _ []float64) error {
			return densely(hess, &b.hessian, func(s *ad.Sparse) (bool, error) { return b.SparseHessian(s, c.x) })
		})
	}
	stats := b.Stats()
	if stats.Fallbacks > 0 && !c.compares {
		c.fail("Stats", "the tape answered for a program that compares nothing: %+v", stats)
	}
	for _, s := range stats.Sparse {
		if s.Method == "blocks" {
			c.inBlocks++
		} else if s.Entries > 0 {
			c.coloured++
		}
	}
}

// densely stores in dst the sparse matrix that fill leaves in s.
func densely(dst []float64, s *ad.Sparse, fill func(*ad.Sparse) (changed bool, err error)) error {
	rows, columns := slices.Clone(s.RowStart), slices.Clone(s.ColIndex)
	changed, err := fill(s)
	if err != nil {
		return err
	}
	if same := slices.Equal(rows, s.RowStart) && slices.Equal(columns, s.ColIndex); changed == same {
		return fmt.Errorf("changed is %t for the patterns %v %v and %v %v", changed, rows, columns, s.RowStart, s.ColIndex)
	}
	for i := range s.Rows * s.Cols {
		dst[i] = s.At(i/s.Cols, i%s.Cols)
	}
	return nil
}
