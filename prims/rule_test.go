package prims

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/special"
)

type point = [MaxArity]float64

// A term is a function of a point that can be differentiated any number of times.
type term struct {
	at func(p point) float64
	by func(i int) *term
}

// terms is the Builder of terms. It differentiates in forward mode.
type terms struct{}

func (b terms) Const(c float64) *term {
	return &term{func(point) float64 { return c }, func(int) *term { return b.Const(0) }}
}

func (b terms) coordinate(i int) *term {
	return &term{
		func(p point) float64 { return p[i] },
		func(j int) *term { return b.Const(Equal.Eval(float64(i), float64(j), 0)) },
	}
}

func (b terms) Apply(op Op, args [MaxArity]*term) *term {
	t := new(term)
	t.at = func(p point) float64 {
		var v point
		for i := range op.Arity() {
			v[i] = args[i].at(p)
		}
		return op.Eval(v[0], v[1], v[2])
	}
	t.by = func(j int) *term {
		total := b.Const(0)
		for i := range op.Arity() {
			if op.Differentiable(i) {
				total = b.Apply(Add, [MaxArity]*term{total, Chain(b, op, i, args, t, args[i].by(j))})
			}
		}
		return total
	}
	return t
}

// termOf returns op as a function of its free operands.
func termOf(op Op) *term {
	var b terms
	args := [MaxArity]*term{b.coordinate(0), b.coordinate(1), b.coordinate(2)}
	switch op {
	case hypotDerivative:
		args[2] = b.Apply(Hypot, args)
	case polygamma, polygammaGap, erfcxDerivative:
		args[0] = b.Const(2)
	case Jn, Yn:
		args[1] = b.Const(3)
	}
	return b.Apply(op, args)
}

// smoothPoint returns a point in op's domain, clear of its kinks and poles.
func smoothPoint(op Op, rng *rand.Rand) point {
	var p point
	for i := range p {
		p[i] = (0.2 + 0.6*rng.Float64() + float64(rng.IntN(3))) * float64(1-2*rng.IntN(2))
	}
	switch op {
	case Pow, Sqrt, Log, Log2, Log10, Log1p, Y0, Y1, Yn:
		p[0] = math.Abs(p[0])
	case Log1mExp:
		p[0] = -math.Abs(p[0])
	case Erfcinv:
		p[0] = 1 + math.Mod(p[0], 1)
	case Lbeta, polygammaGap, GammaIncReg, GammaIncRegComp, RegIncBeta, gammaDensity, betaDensity:
		p = point{math.Abs(p[0]), math.Abs(p[1]), math.Mod(math.Abs(p[2]), 1)}
	case Asin, Acos, Atanh, Tan, Erfinv:
		p[0] = math.Mod(p[0], 1)
	case Acosh:
		p[0] = 1 + math.Abs(p[0])
	case Min, Max, Step, Less, Equal:
		p[1] += p[0]
	case Round, RoundToEven, Logb:
		p[0] = math.Trunc(p[0]) + 0.3
	case Mod, Remainder:
		p[0] = p[1] * (math.Trunc(p[0]) + math.Copysign(0.3, p[2]))
	}
	return p
}

// slope estimates the partial of f by coordinate i, with an error of order h⁴.
func slope(f *term, p point, i int) float64 {
	const h = 0x1p-13
	at := func(step float64) float64 {
		q := p
		q[i] += step
		return f.at(q)
	}
	return (8*(at(h)-at(-h)) - (at(2*h) - at(-2*h))) / (12 * h)
}

// Each derivative is checked against differences of the one before, so the
// rules that other rules lead to are checked where they are used.
func TestRulesToThirdOrder(t *testing.T) {
	for _, op := range All() {
		// The value of the first moves and its derivative does not. The others are reached from their families.
		if op == StopGradient || op >= namedOps {
			continue
		}
		depth, points := 3, 8
		if (op == GammaIncReg || op == RegIncBeta) && !testing.Short() {
			depth, points = special.MaxShapeOrder, 2
		}
		t.Run(op.String(), func(t *testing.T) {
			var check func(f *term, p point, path []int)
			check = func(f *term, p point, path []int) {
				for i := range op.Arity() {
					df, want, path := f.by(i), slope(f, p, i), append(path, i)
					size := 1 + math.Abs(want) + math.Abs(f.at(p))
					require.False(t, math.IsNaN(want), "%v is outside the domain", p)
					require.InDelta(t, want, df.at(p), 1e-8*size, "by %v at %v", path, p)
					if len(path) < depth {
						check(df, p, path)
					}
				}
			}
			rng := rand.New(rand.NewPCG(1, 0))
			for range points {
				check(termOf(op), smoothPoint(op, rng), nil)
			}
		})
	}
}

func TestDerivativesByConvention(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range []struct {
		op   Op
		at   point
		by   []int
		want float64
	}{
		{StopGradient, point{2}, []int{0}, 0},
		{Abs, point{0}, []int{0}, 0},
		{Hypot, point{0, 0}, []int{1}, 0},
		{Sqrt, point{0}, []int{0}, inf},
		{Sqrt, point{math.Copysign(0, -1)}, []int{0}, inf},
		{Pow, point{0, 0}, []int{0}, 0},
		{Pow, point{0, 0.5}, []int{0}, inf},
		{Pow, point{0, 1}, []int{0}, 1},
		{Pow, point{0, 2}, []int{0}, 0},
		{Pow, point{0, 2}, []int{0, 0}, 2},
		{Pow, point{0, 2}, []int{0, 0, 0}, 0},
		{Pow, point{0, 2}, []int{1}, 0},
		{Pow, point{-2, 3}, []int{0}, 12},
		{Pow, point{-2, 3}, []int{0, 0}, -12},
		{Min, point{1, 1}, []int{0}, 1},
		{Min, point{1, 1}, []int{1}, 0},
		{Max, point{1, 1}, []int{0}, 1},
		{Max, point{nan, nan}, []int{0}, 1},
		{Max, point{1, nan}, []int{1}, 1},
		{Where, point{0, 1, 2}, []int{1}, 0},
		{Where, point{0, 1, 2}, []int{2}, 1},
		{LogAddExp, point{-inf, -inf}, []int{0}, 0},
		{LogAddExp, point{1e300, 1e300}, []int{0}, 0.5},
		{MulZero, point{0, 3}, []int{0}, 3},
		{Copysign, point{0, -1}, []int{0}, 0},
		{Copysign, point{2, math.Copysign(0, -1)}, []int{0}, -1},
		{Mod, point{1, 0.1}, []int{1}, -9}, // 1/0.1 rounds to 10
		{Mod, point{3, inf}, []int{1}, 0},
		{Remainder, point{math.MaxFloat64, 0x1p1023}, []int{1}, -2},
	} {
		f := termOf(c.op)
		for _, i := range c.by {
			f = f.by(i)
		}
		assert.Equal(t, c.want, f.at(c.at), "%s by %v at %v", c.op, c.by, c.at)
	}
}

// numbers is the Builder that computes.
type numbers struct{}

func (numbers) Const(c float64) float64      { return c }
func (numbers) Apply(op Op, p point) float64 { return op.Eval(p[0], p[1], p[2]) }

func chain(op Op, i int, p point, seed float64) float64 {
	return Chain(numbers{}, op, i, p, numbers{}.Apply(op, p), seed)
}

func TestZeroSeedGivesZero(t *testing.T) {
	values := []float64{0, 1, -1, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, op := range All() {
		for i := range op.Arity() {
			if !op.Differentiable(i) || table[op].rules[i].kind == unavailable {
				continue
			}
			for n, k := len(values), 0; k < n*n*n; k++ {
				p := point{values[k%n], values[k/n%n], values[k/n/n]}
				require.Zero(t, chain(op, i, p, 0), "%s by %d at %v", op, i, p)
			}
		}
	}
}

func TestRoutingDoesNotMultiply(t *testing.T) {
	inf, p := math.Inf(1), point{1, 2, 3}
	for _, c := range []struct {
		op             Op
		taken, untaken int
	}{{Min, 0, 1}, {Max, 1, 0}, {Where, 1, 2}} {
		assert.Equal(t, inf, chain(c.op, c.taken, p, inf), c.op)
		assert.Zero(t, chain(c.op, c.untaken, p, inf), c.op)
	}
}

// Second derivatives rely on this to keep the untaken side of a Where out.
func TestZeroFactorHidesAnySeed(t *testing.T) {
	for _, seed := range []float64{1, math.Inf(1), math.NaN()} {
		assert.Zero(t, chain(MulZero, 1, point{0, 3}, seed), seed)
		assert.Zero(t, chain(MulEitherZero, 1, point{0, 3}, seed), seed)
		assert.Zero(t, chain(MulEitherZero, 0, point{3, 0}, seed), seed)
	}
}

// The eager methods compute the whole partial, and everything else its factors.
func TestStepsMakeTheWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, op := range All() {
		for i, rule := range table[op].rules {
			for k := 0; k < 20 && rule != nil && rule.kind == staged; k++ {
				p := smoothPoint(op, rng)
				if op == polygamma {
					p[0] = 2
				}
				in := instance[float64]{numbers{}, p, numbers{}.Apply(op, p)}
				assert.InEpsilon(t, in.build(rule.args[0]), chain(op, i, p, 1), 1e-15, "%s by %d at %v", op, i, p)
			}
		}
	}
}
