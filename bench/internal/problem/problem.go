// Package problem holds the benchmark problems, one to a file, each written in
// every form that an engine needs.
package problem

import (
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

// A Model is one objective with its data. Its forms take the same steps in the
// same order, as scalar loops. They may share scratch space, so a Model belongs
// to one goroutine at a time.
type Model interface {
	// Start returns a new copy of the point at which to time and to start minimising.
	Start() []float64
	// Plain returns the value at x. It does not allocate.
	Plain(x []float64) float64
	// Hand returns the value and stores a gradient derived by hand. It does not allocate.
	Hand(grad, x []float64) float64
	// Closure is the objective on the closure tape.
	Closure(x []closure.Var) closure.Var
	// AD is the objective as an [ad.Func].
	AD(x []ad.Var) ad.Var
}

// A Spec describes a problem at every size.
type Spec struct {
	Name string
	Unit string // what the size counts

	// The largest size comes to between 10⁷ and 2·10⁷ operations.
	MinSize, DefaultSize, MaxSize int

	// New returns the model of a size within those limits. Its data depend only on the size.
	New func(size int) Model
}

// All lists the problems in the order in which they are reported.
var All = []Spec{
	{"rosenbrock", "inputs", 2, 1000, 2_000_000, newRosenbrock},
	{"logistic", "rows", 1, 1000, 100_000, newLogistic},
	{"hierarchical", "rows", 1, 2000, 3_000_000, newHierarchical},
	{"decay", "rows", 1, 2000, 2_000_000, newDecay},
	{"gmm", "points", 1, 1000, 20_000, newGMM},
	{"ode", "steps", 1, 100, 3000, newODE},
	{"garch", "returns", 1, 2000, 1_500_000, newGARCH},
}

// groups is the number of groups in the problems that have them.
const groups = 50

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// normals returns n draws from a normal distribution.
func normals(rng *rand.Rand, n int, mean, deviation float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = mean + deviation*rng.NormFloat64()
	}
	return x
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
