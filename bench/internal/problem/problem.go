// Package problem holds the benchmark problems, one to a file, each written in
// every form that an engine needs.
package problem

import (
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

//go:generate go tool adgen -o plain_ad.go rosenbrock.Plain logistic.Plain hierarchical.Plain decay.Plain gmm.Plain ode.Plain garch.Plain

// A Model is one objective with its data. Its forms may share scratch space, so
// it belongs to one goroutine at a time.
type Model interface {
	// Start returns a new copy of the point at which to time and to start minimising.
	Start() []float64
	// Plain returns the value at x. It does not allocate.
	Plain(x []float64) float64
	// Hand returns the value and stores a gradient derived by hand. It does not allocate.
	Hand(grad, x []float64) float64
}

// A FuncModel has a form in variables.
type FuncModel interface {
	Model
	// PlainAD is the objective as an [ad.Func]. For a [ScalarModel], adgen writes it from Plain.
	PlainAD(x []ad.Var) ad.Var
}

// A ScalarModel has forms that take the steps of Plain in the same order, as scalar loops.
type ScalarModel interface {
	FuncModel
	// Closure is the objective on the closure tape.
	Closure(x []closure.Var) closure.Var
}

// A TensorModel has a form in tensor operations.
type TensorModel interface {
	Model
	// Tensor is the objective as an [ad.TensorFunc].
	Tensor(x ad.Tensor) ad.Tensor
}

// A VectorModel has a form for the closure tape that takes the steps of Tensor.
type VectorModel interface {
	TensorModel
	// Vector is the objective on the closure tape of vector operations.
	Vector(x closure.Vector) closure.Vector
}

// A BasicModel has every form, and shows its data so that it can be written for
// other libraries too.
type BasicModel interface {
	ScalarModel
	VectorModel
	Data() Data
}

// Data holds the observations of a basic problem, which must not be changed.
// What the problem lacks is nil.
type Data struct {
	Y, T   []float64 // the response and the time of each row
	Group  []int
	Design []float64 // row-major
}

// Forms is a set of the interfaces that extend [Model].
type Forms uint8

// The forms. A basic problem has them all.
const (
	Func Forms = 1 << iota // [FuncModel]
	closures
	Tensor // [TensorModel]
	Vector // [VectorModel]

	Scalar = Func | closures // [ScalarModel]
	Basic  = Scalar | Tensor | Vector
)

// Has reports whether f includes all of g.
func (f Forms) Has(g Forms) bool { return f&g == g }

// A Spec describes a problem at every size.
type Spec struct {
	Name  string
	Unit  string // what the size counts
	Forms Forms

	// With a scalar form, the largest size comes to between 10⁷ and 2·10⁷ operations.
	MinSize, DefaultSize, MaxSize int

	// New returns the model of a size within those limits. Its data depend only on the size.
	New func(size int) Model
}

// All lists the problems in the order in which they are reported.
var All = []Spec{
	{"rosenbrock", "inputs", Basic, 2, 1000, 2_000_000, newRosenbrock},
	{"logistic", "rows", Basic, 1, 1000, 100_000, newLogistic},
	{"hierarchical", "rows", Basic, 1, 2000, 3_000_000, newHierarchical},
	{"decay", "rows", Basic, 1, 2000, 2_000_000, newDecay},
	{"gmm", "points", Scalar, 1, 1000, 20_000, newGMM},
	{"ode", "steps", Scalar, 1, 100, 3000, newODE},
	{"garch", "returns", Scalar, 1, 2000, 1_500_000, newGARCH},
	{"convnet", "images", Tensor, 1, 32, 3200, newConvnet},
	{"kmeans", "points", Tensor, 1, 1000, 100_000, newKMeans},
	{"recurrence", "steps", Tensor, 1, 10_000, 2_000_000, newRecurrence},
	{"segments", "inputs", Tensor, 1, 10_000, 2_000_000, newSegments},
	{"kalman", "steps", Func, 1, 2000, 30_000, newKalman},
	{"predator", "intervals", Func, 1, 20, 10_000, newPredator},
	{"robust", "rows", Func, 1, 2000, 1_000_000, newRobust},
}

// Iterations lists more problems of the form [Func], which only Go benchmarks run.
var Iterations = []Spec{
	{"robertson", "steps", Func, 1, 200, 10_000, newRobertson},
	{"kepler", "rows", Func, 1, 1000, 200_000, newKepler},
}

// Moves reports whether the problem is timed at points that move. Those with only
// the form [Func] are: they loop, branch or solve, so their work depends on the point.
func (s Spec) Moves() bool { return s.Forms == Func }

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

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// adgen uses these twins for the two functions above, which the library has as primitives.

func sigmoidAD(x ad.Var) ad.Var  { return x.Sigmoid() }
func softplusAD(x ad.Var) ad.Var { return x.Softplus() }
