package jit

import (
	"math"

	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// Two equal products cancel only if both are rounded. Fusing one of them leaves
// the rounding error of the other, so that √(a² − b²) at a = b is NaN. The other
// may have been made by an earlier kernel or by the user's Go code, so this pass
// looks for the sums that could meet one, and those round all their products.

// A hazard is a set of reasons for which an instruction's value may be part of
// an exact cancellation.
type hazard uint8

const (
	// opposing marks a value that may well be the opposite of a product. It is
	// a product, a sum of those, a difference or a negative constant.
	opposing hazard = 1 << iota
	// cancelling marks a difference, a critical sum, and the sums inside those.
	cancelling
	// critical marks a value whose sign matters, or whether it is exactly zero,
	// because a root, a logarithm, a divisor or a comparison depends on that.
	critical
	// deciding marks a critical value, and the terms that it is the sum of.
	deciding
)

func (l *lowerer) findHazards() {
	code := l.kernel.Code
	l.hazards = zeroed(l.hazards, len(code))
	for i := range code {
		if l.opposes(&code[i]) {
			l.hazards[i] = opposing
		}
	}
	for i := len(code) - 1; i >= 0; i-- {
		if in := &code[i]; in.Kind == vm.Prim {
			l.passHazards(in, &l.hazards[i])
		}
	}
}

func (l *lowerer) opposes(in *vm.Instr) bool {
	switch {
	case in.Kind == vm.Const:
		return in.Value <= 0
	case in.Kind != vm.Prim:
		return false
	case in.Op == prims.Add:
		return l.hazards[in.Args[0]]&l.hazards[in.Args[1]]&opposing != 0
	}
	return in.Op == prims.Sub || in.Op == prims.Neg || isProduct(in) || in.Op == prims.MulEitherZero
}

// passHazards hands the hazards of a primitive on to its operands.
func (l *lowerer) passHazards(in *vm.Instr, own *hazard) {
	mark := func(h hazard, refs ...vm.Ref) {
		for _, ref := range refs {
			l.hazards[ref] |= h
		}
	}
	x, y, w := in.Args[0], in.Args[1], in.Args[2]
	if *own&critical != 0 {
		*own |= deciding
	}
	switch in.Op {
	case prims.Add, prims.Sub:
		if in.Op == prims.Sub || l.negates(x) || l.negates(y) || *own&(critical|cancelling) != 0 {
			*own |= cancelling
			mark(cancelling|*own&deciding, x, y)
		}
	case prims.Neg, prims.StopGradient:
		mark(*own&^opposing, x)
	case prims.Mul:
		mark(*own&critical, x, y)
	case prims.Div:
		mark(*own&critical, x)
		mark(critical, y)
	case prims.Where:
		mark(critical, x)
		mark(*own&^opposing, y, w)
	case prims.Sqrt, prims.Cbrt, prims.Pow, prims.Recip, prims.Abs, prims.Log, prims.Log2, prims.Log10, prims.Log1p,
		prims.Asin, prims.Acos, prims.Acosh, prims.Atanh, prims.Lgamma, prims.Digamma,
		prims.Floor, prims.Ceil, prims.Trunc, prims.Round, prims.RoundToEven, prims.Logb,
		prims.Gamma, prims.Erfinv, prims.Erfcinv, prims.Log1mExp, prims.Y0, prims.Y1, prims.Yn:
		mark(critical, x)
	case prims.Less, prims.Equal, prims.Step, prims.Min, prims.Max, prims.Atan2, prims.Mod, prims.Remainder, prims.Copysign,
		prims.Lbeta, prims.GammaIncReg, prims.GammaIncRegComp:
		mark(critical, x, y)
	case prims.RegIncBeta:
		mark(critical, x, y, w)
	}
}

func isProduct(in *vm.Instr) bool {
	return in.Kind == vm.Prim && (in.Op == prims.Mul || in.Op == prims.Square || in.Op == prims.MulZero)
}

func (l *lowerer) negates(ref vm.Ref) bool {
	in := &l.kernel.Code[ref]
	return in.Kind == vm.Prim && in.Op == prims.Neg
}

// mayFuse reports whether a sum with the given hazards may absorb a product.
// Those hazards include opposing if the sum's other operand has it.
func (l *lowerer) mayFuse(product vm.Ref, sum hazard) bool {
	switch in := &l.kernel.Code[product]; {
	case in.Op == prims.Mul && (l.scalesExactly(in.Args[0]) || l.scalesExactly(in.Args[1])):
		return true
	case in.InChain: // which the tape's sweep fuses too
		return sum&deciding == 0
	case in.Op == prims.MulZero: // perhaps a step of a nested derivative
		return sum&cancelling == 0
	}
	return sum == 0
}

// scalesExactly reports whether an instruction is a constant power of two, its
// negation or zero. A product with that has nothing to round.
func (l *lowerer) scalesExactly(ref vm.Ref) bool {
	fraction, _ := math.Frexp(l.kernel.Code[ref].Value)
	return l.kernel.Code[ref].Kind == vm.Const && (math.Abs(fraction) == 0.5 || fraction == 0)
}
