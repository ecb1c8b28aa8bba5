package solve

import (
	"fmt"
	"math"
	"runtime"

	"github.com/ad/ad"
)

// An Option changes how a solver works.
type Option func(*config)

type config struct {
	solver             string // the function that the user called
	relative, absolute float64
	maxSteps           int
	maxStepSize        float64
	stiff              bool
}

const (
	defaultRelative, defaultAbsolute = 1e-8, 1e-10
	defaultNewtonSteps               = 200
	defaultBracketSteps              = 5000 // enough to bisect the whole range of a float64 twice over
	defaultODESteps                  = 100_000

	// leastRelative is the tightest tolerance that rounding lets a solver meet.
	leastRelative = 0x1p-49

	// maxOrder bounds the unknowns of a dense Jacobian, whose inverse then takes a minute.
	maxOrder = 4096
)

// WithTolerance allows each component z an error of absolute + relative·|z|: in
// the last Newton step towards a root, or in one step of an [ODE]. The defaults
// are 1e-8 and 1e-10. Neither may be negative, and one must be positive. A relative
// tolerance below 2e-15 counts as about that.
func WithTolerance(relative, absolute float64) Option {
	return func(c *config) { c.relative, c.absolute = relative, absolute }
}

// WithMaxSteps limits the steps that a solver tries, rejected ones included. The
// default is 200; for [Bracketed] it is 5000, and for an [ODE] 100,000 from each of
// its times to the next.
func WithMaxSteps(n int) Option { return func(c *config) { c.maxSteps = n } }

// WithMaxStepSize keeps each step of an [ODE] from being longer than h, which must be
// positive. Use it where the solution does not show how short the steps must be: for a
// pulse, or a fast term whose factor may be 0. The other solvers ignore it.
func WithMaxStepSize(h float64) Option { return func(c *config) { c.maxStepSize = h } }

// WithStiff has [ODE] use a method for stiff systems: Rodas, a Rosenbrock method
// of order 4. Each step inverts a dense matrix made from the Jacobian. The other
// solvers ignore it.
func WithStiff() Option { return func(c *config) { c.stiff = true } }

// configure checks what every solver is given. The solver itself must call it.
func configure(solver string, hasFunction bool, maxSteps int, opts []Option) *config {
	c := &config{solver: solver, relative: defaultRelative, absolute: defaultAbsolute, maxSteps: maxSteps, maxStepSize: math.Inf(1)}
	if !hasFunction {
		c.misuse(ad.ErrNil, "the function is nil")
	}
	for _, opt := range opts {
		if opt == nil {
			c.misuse(ad.ErrNil, "an option is nil")
		}
		opt(c)
	}
	if sum := c.relative + c.absolute; c.relative < 0 || c.absolute < 0 || sum == 0 || !isFinite(sum) {
		c.misuse(ad.ErrShape, "the tolerances are %v and %v; they must be finite, not negative, and not both 0", c.relative, c.absolute)
	}
	if c.maxSteps < 1 || c.maxSteps > math.MaxInt32 {
		c.misuse(ad.ErrShape, "the limit on steps is %d; it must be from 1 to %d", c.maxSteps, math.MaxInt32)
	}
	if c.maxStepSize <= 0 || math.IsNaN(c.maxStepSize) {
		c.misuse(ad.ErrShape, "the largest step size is %v; it must be positive", c.maxStepSize)
	}
	return c
}

func (c *config) checkOrder(n int) {
	if n > maxOrder {
		c.misuse(ad.ErrShape, "there are %d unknowns, and the most for a dense Jacobian is %d", n, maxOrder)
	}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// allowed returns the error that the tolerances allow in a number of some size.
func (c *config) allowed(size ad.Var) ad.Var {
	return size.MulConst(max(c.relative, leastRelative)).AddConst(c.absolute)
}

// misuse fails for an argument that is wrong at every point. It must be called
// by a function that the solver itself has called, so that it can name the user's line.
func (c *config) misuse(kind error, format string, args ...any) {
	_, file, line, _ := runtime.Caller(3)
	err := fmt.Errorf("%w: at %s:%d, %s", kind, file, line, fmt.Sprintf(format, args...))
	// Package ad returns the error of an operation, where it would let a panic through.
	ad.NewTensorOp(ad.TensorRule{
		Name:  "solve." + c.solver,
		Shape: func([][]int) ([]int, error) { return nil, err },
		Eval:  func([]float64, [][]float64, [][]int) error { return err },
	}).Apply()
}

// require refuses the point unless a mask is set.
func (c *config) require(mask ad.Var, otherwise string) {
	ad.BranchTuple(nil, func([]ad.Var) {
		if !isSet(mask) {
			ad.Refuse("solve." + c.solver + ": " + otherwise)
		}
	})
}

// mayFollow is the mask of a step, counted from 0, that is not the last allowed.
func (c *config) mayFollow(step ad.Var) ad.Var { return atMost(step, ad.Const(float64(c.maxSteps-2))) }
