// Package refused has what cannot be translated. Each line that must be reported
// says so, with some words of the message.
package refused

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"

	"github.com/ad/ad"
	"user/foreign"
)

var (
	last    float64
	calls   int
	history = make([]float64, 4)
)

func Bits(x []float64) float64 { return outer(x[0]) + outer(2) }

func outer(x float64) float64 { return inner(x) }

func inner(x float64) float64 {
	return float64(math.Float64bits(x)) // refused: the bits of a float
}

func Several(x []float64) float64 {
	a := float64(float32(x[0]))                  // refused: float32
	b := *(*float64)(unsafe.Pointer(&x[1]))      // refused: package unsafe
	c := reflect.ValueOf(x[2]).Float()           // refused: reflection
	d := mat.Det(mat.NewDense(2, 2, x))          // refused: gonum's matrices
	e := assembly(x[3])                          // refused: no body in Go
	f := map[float64]float64{1: 2}[x[0]]         // refused: key of a map
	g := float64(float32(math.Sqrt(history[0]))) // data may be anything
	return a + b + c + d + e + f + g
}

func assembly(x float64) float64

func Goroutines(x []float64) float64 {
	results := make(chan float64, 1)
	go func() {}()  // refused: goroutines
	results <- x[0] // refused: channel
	return <-results
}

func Globals(x []float64) float64 {
	last = x[0] // refused: the global last
	calls++     // refused: the global calls
	return x[1]
}

func fill(dst []float64, v float64) {
	dst[0] = v // refused: memory from outside
}

func WriteThroughAlias(x []float64) float64 {
	fill(history[1:], x[0])
	return history[1]
}

var table = []float64{1, 2}

func StaleCopy(x []float64) float64 {
	view := table
	if x[0] > 0 {
		view = x
	}
	other := table
	other[0] = 3 // refused: memory from outside
	return view[0]
}

type model struct {
	buffer, start []float64
	link          func(float64) float64
}

func (m *model) Scratch(x []float64) float64 {
	m.buffer[0] = x[0] // refused: memory from outside
	return m.buffer[0]
}

func (m *model) Link(x []float64) float64 {
	return m.link(x[0]) // refused: which function it is
}

func (m *model) Fine(x []float64) float64 {
	own := slices.Clone(m.start)
	own[0] = x[0]
	return own[0]
}

func Matrix(m *mat.Dense, x float64) float64 { // refused: mat.Dense cannot hold
	return x
}

type early struct{ value float64 }

func (early) Error() string { return "early" }

func ThroughError(x []float64) float64 {
	var err error = early{x[0]} // refused: loses its derivative
	var found early
	errors.As(err, &found)
	return found.value
}

type nobody interface{ missing(float64) float64 }

var someone nobody

func NoTypes(x []float64) float64 {
	return someone.missing(x[0]) // refused: no type that implements
}

func half(a, b float64) float64 { return a * b }

func halfAD(a ad.Var, b float64) ad.Var { return a.MulConst(b) }

func NarrowTwin(x []float64) float64 {
	return half(x[0], x[1]) // refused: takes as plain numbers
}

func Broken(x []float64) float64 {
	return x[0] + undefined // refused: does not compile
}

func Foreign(x []float64) float64 {
	y, _ := foreign.Log(x[0])
	return foreign.Changed(y)
}

var shared = []float64{1, 2}

func getShared() []float64 { return shared }
func setShared(v float64)  { shared[1] = v }

func WrittenByUntranslatedCode(x []float64) float64 {
	view := getShared()
	if x[0] > 0 {
		view = x
	}
	setShared(5) // refused: memory from outside
	return view[1]
}

func Library(x []float64) float64 {
	return ad.Const(x[0]).Exp().Value() // refused: write the twin of the calling function by hand
}

func Quantile(x []float64) float64 {
	return mathext.GammaIncRegInv(x[0], 0.5) // refused: searches for a root
}
