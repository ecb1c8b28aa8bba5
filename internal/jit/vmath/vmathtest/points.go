package vmathtest

import (
	"math"
	"math/rand/v2"

	"github.com/ad/ad/prims"
)

// Points returns operands for op: every combination of special values, then n
// random ones that cover its whole range and crowd round its hard points. The
// same arguments give the same points.
func Points(op prims.Op, n int, seed uint64) []Args {
	points := []Args{{}}
	for i := range op.Arity() {
		var longer []Args
		for _, p := range points {
			for _, x := range specials {
				for _, p[i] = range []float64{x, -x} {
					longer = append(longer, p)
				}
			}
		}
		points = longer
	}
	s := sampler{rand.New(rand.NewPCG(seed, 0))}
	for range n {
		points = append(points, s.args(op))
	}
	return points
}

var specials = []float64{
	0, math.SmallestNonzeroFloat64, 0x1p-1022, 0.5, 1, 2, 3,
	1<<53 - 1, 1 << 53, math.MaxFloat64, math.Inf(1), math.NaN(),
}

// landmarks are magnitudes at which some function changes method, saturates,
// underflows or overflows.
var landmarks = []float64{
	0x1p-1022, 0x1p-54, 0.25, 0.5, 0.625, math.Sqrt2 / 2, 0.75, 1, math.Sqrt2, 2, 6, 27.25, 40,
	27 * math.Ln2, 54 * math.Ln2, 1022 * math.Ln2, 1024 * math.Ln2, 1025 * math.Ln2, 1075 * math.Ln2,
	1022, 1024, 1075, 0x1p40, 0x1p1023, 0x1.8p1023,
}

type sampler struct{ *rand.Rand }

func (s sampler) args(op prims.Op) Args {
	var args Args
	for i := range op.Arity() {
		args[i] = s.operand()
	}
	if s.IntN(4) == 0 {
		return args
	}
	switch op {
	case prims.Lgamma, prims.Digamma:
		args[0] = math.Abs(args[0])
		if s.IntN(3) == 0 {
			args[0] = s.near([]float64{0.5, 1, digammaRoot.hi, 2, 3}[s.IntN(5)])
		}
	case prims.Log, prims.Log2, prims.Log10:
		args[0] = math.Abs(args[0])
	case prims.Sin, prims.Cos, prims.Tan:
		if s.IntN(2) == 0 {
			args[0] = s.near(math.Round(s.magnitude(0, 40)) * math.Pi / 4)
		}
	case prims.Pow:
		// Aim at a result in range, or just outside it.
		args[1] = s.within(760) / math.Log(math.Abs(args[0]))
		if args[0] < 0 {
			args[1] = math.Round(args[1])
		}
	case prims.Floor, prims.Ceil, prims.Trunc, prims.Round, prims.RoundToEven:
		args[0] = s.near(s.half())
	case prims.Mod, prims.Remainder:
		args[0] = s.near(s.half() * args[1])
	case prims.Hypot, prims.LogAddExp, prims.Atan2:
		args[1] = args[0] * s.magnitude(-3, 3)
	}
	if op.String() == "hypot_derivative" {
		args[2] = math.Hypot(args[0], args[1])
	}
	return args
}

func (s sampler) operand() float64 {
	switch s.IntN(10) {
	case 0:
		return math.Float64frombits(s.Uint64())
	case 1:
		return s.magnitude(-1074, -1015)
	case 2:
		return s.magnitude(-60, 60)
	case 3:
		return s.within(1100)
	case 4:
		return s.within(40)
	case 5:
		return s.near(math.Copysign(landmarks[s.IntN(len(landmarks))], s.within(1)))
	case 6:
		return s.near(math.Round(s.within(24)) * math.Ln2 / 4) // the seams of exp and tanh
	default:
		return s.magnitude(-4, 3)
	}
}

// within is uniform on ±limit.
func (s sampler) within(limit float64) float64 { return limit * (2*s.Float64() - 1) }

// magnitude has either sign, and an exponent uniform from lo up to hi.
func (s sampler) magnitude(lo, hi int) float64 {
	return math.Copysign(math.Ldexp(1+s.Float64(), lo+s.IntN(hi-lo)), s.within(1))
}

// half is a multiple of ½, of any size up to where all numbers are whole.
func (s sampler) half() float64 { return math.Round(s.magnitude(-1, 55)) / 2 }

// near is anything from x itself to an eighth away.
func (s sampler) near(x float64) float64 { return x + x*s.magnitude(-58, -3) }
