// Package shape has what the twin's package cannot name.
package shape

import (
	"errors"
	"math"

	"user/language/shape/internal/calc"
)

type mode int

const (
	flat mode = iota
	steep
)

const (
	third  = 1.0 / 3
	offset = third * math.Pi
)

var (
	weights     = [...]float64{0.5, -1, 2}
	errNegative = errors.New("negative")
)

type knot struct{ at, height float64 }

func (k knot) bump(x float64) float64 { return k.height * math.Exp(-(x-k.at)*(x-k.at)) }

type base struct{ level float64 }

func (b base) Level(x float64) float64 { return b.level * x }

// A Curve has only unexported fields.
type Curve struct {
	base
	knots []knot
	mode  mode
}

func NewCurve(level float64) *Curve {
	return &Curve{base{level}, []knot{{0, 1}, {1, level}}, steep}
}

func (c *Curve) count() int { return len(c.knots) }

func (c *Curve) At(x float64) (y float64) {
	for i := range c.count() {
		y += weights[i] * c.knots[i].bump(x)
	}
	if c.mode == steep {
		y = calc.Twice(y) * calc.Twice(offset)
	}
	return y + calc.Pair{A: x, B: c.level}.Product() + calc.Pair{A: 2, B: c.level}.Product() + Curve{mode: flat}.Level(x)
}

func Root(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegative
	}
	return math.Sqrt(x), nil
}

type Kernel interface{ Eval(r float64) float64 }

type gauss struct{ width float64 }

func (g gauss) Eval(r float64) float64 { return math.Exp(-r * r / g.width) }

func Gauss(width float64) Kernel { return gauss{width} }
