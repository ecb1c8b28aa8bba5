package diagnose

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// Singular returns the first primitive that the node y depends on and that is applied
// exactly at a kink, a jump or a pole, to an operand that moves with the inputs. It
// returns nil if there is none. Routines and calls count as smooth.
func (l *Log) Singular(y graph.Ref) *Finding {
	flows := l.dependencies([]graph.Ref{y}, false)
	steers := l.dependencies(append(slices.Clone(l.branches), y), true)
	moves := l.moving(steers)
	for r := range graph.Ref(len(l.values)) {
		n := l.g.At(r)
		if n.Kind != graph.Prim || !steers.scalars[r] {
			continue
		}
		var moving [prims.MaxArity]bool
		for i, a := range n.Operands() {
			moving[i] = moves.scalars[a]
		}
		// A kink in a mask does no harm, unless the mask jumps there too.
		if args := l.arguments(n); atJump(n, args, moving) || flows.scalars[r] && atKink(n, args, moving) {
			f := l.blame(r)
			if n.Op == prims.Where {
				f.Operands = f.Operands[:1]
			}
			return &f
		}
	}
	return nil
}

// atJump reports whether the value of n may jump when its moving operands do move.
func atJump(n *graph.Node, args [prims.MaxArity]float64, moving [prims.MaxArity]bool) bool {
	x, y := args[0], args[1]
	switch n.Op {
	case prims.Step, prims.Less, prims.Equal:
		return tied(n, args, moving)
	case prims.Where, prims.Recip:
		return moving[0] && x == 0
	case prims.Div:
		return moving[1] && y == 0
	case prims.Atan2:
		return x == 0 && (moving[0] && y <= 0 || moving[1] && y == 0)
	case prims.Floor, prims.Ceil:
		return moving[0] && math.Mod(x, 1) == 0
	case prims.Trunc:
		return moving[0] && math.Mod(x, 1) == 0 && x != 0
	case prims.Round, prims.RoundToEven:
		return moving[0] && math.Abs(math.Mod(x, 1)) == 0.5
	case prims.Logb:
		fraction, _ := math.Frexp(math.Abs(x))
		return moving[0] && fraction <= 0.5
	case prims.Mod:
		return (moving[0] || moving[1]) && (y == 0 || math.Mod(x, y) == 0 && x != 0)
	case prims.Remainder:
		return (moving[0] || moving[1]) && (y == 0 || 2*math.Abs(math.Remainder(x, y)) == math.Abs(y))
	case prims.Copysign:
		return moving[1] && y == 0
	}
	return false
}

// atKink reports whether some derivative of n by its moving operands does not exist.
func atKink(n *graph.Node, args [prims.MaxArity]float64, moving [prims.MaxArity]bool) bool {
	x, y := args[0], args[1]
	switch n.Op {
	case prims.Min, prims.Max:
		return tied(n, args, moving)
	case prims.Hypot:
		return (moving[0] || moving[1]) && x == 0 && y == 0
	case prims.Pow:
		if x == 0 {
			return moving[0] && (moving[1] || y < 0 || y != math.Floor(y)) || moving[1] && y == 0
		}
		return moving[1] && x < 0
	case prims.Abs, prims.Copysign, prims.Sqrt, prims.Cbrt, prims.Log, prims.Log2, prims.Log10, prims.Log1mExp,
		prims.Y0, prims.Y1, prims.Yn:
		return moving[0] && x == 0
	case prims.Log1p:
		return moving[0] && x == -1
	case prims.Asin, prims.Acos, prims.Atanh, prims.Acosh, prims.Erfinv:
		return moving[0] && math.Abs(x) == 1
	case prims.Erfcinv:
		return moving[0] && (x == 0 || x == 2)
	case prims.Lbeta:
		return moving[0] && x == 0 || moving[1] && y == 0
	case prims.GammaIncReg, prims.GammaIncRegComp:
		return moving[1] && y == 0
	case prims.RegIncBeta:
		return moving[2] && (args[2] == 0 || args[2] == 1)
	case prims.Gamma, prims.Lgamma, prims.Digamma:
		return moving[0] && x <= 0 && x == math.Floor(x)
	}
	// An inner derivative may use the slope of Abs or Hypot without the value. Package
	// prims does not export those two.
	switch n.Op.String() {
	case "sign":
		return moving[0] && x == 0
	case "hypot_derivative":
		return (moving[0] || moving[1]) && args[2] == 0
	}
	return false
}

// tied reports whether the two operands of n are equal and can part.
func tied(n *graph.Node, args [prims.MaxArity]float64, moving [prims.MaxArity]bool) bool {
	return (moving[0] || moving[1]) && n.Args[0] != n.Args[1] && args[0] == args[1] && finite(args[0])
}

// A set holds scalar nodes and elements of arrays. An element that is in it is NaN,
// which the linear maps of a routine carry wherever a derivative could go, even one
// that happens to be 0. The other elements are 0, which they carry nowhere.
type set struct {
	scalars  []bool
	elements perElement[float64]
}

func (l *Log) newSet() set { return set{make([]bool, len(l.values)), perElement[float64]{}} }

// include adds the elements for which marks has a NaN to those of a block from at on.
func (s set) include(l *Log, block graph.Ref, at int, marks []float64) {
	for k, mark := range marks {
		if math.IsNaN(mark) {
			s.elements.of(l, block)[at+k] = mark
		}
	}
}

// member marks one element as being in a set.
var member = []float64{math.NaN()}

// dependencies returns the roots and all that they take derivatives from. With masks,
// it includes what they take only a comparison or a mask from.
func (l *Log) dependencies(roots []graph.Ref, masks bool) set {
	s := l.newSet()
	for _, r := range roots {
		s.scalars[r] = true
	}
	for r := graph.Ref(len(l.values)) - 1; r > inputBlock; r-- {
		if s.elements[r] != nil {
			l.includeOperands(s, r)
		}
		if !s.scalars[r] {
			continue
		}
		if block, i, ok := l.element(r); ok {
			s.include(l, block, i, member)
		}
		n := l.g.At(r)
		for i, a := range l.operands(r) {
			s.scalars[a] = s.scalars[a] || l.carries(r, i) || masks && !n.Differentiable(i) && !n.Is(prims.StopGradient)
		}
	}
	return s
}

// includeOperands adds to s what its elements of the block r take derivatives from.
func (l *Log) includeOperands(s set, r graph.Ref) {
	a := l.arrays[r]
	for i, element := range a.elements {
		s.scalars[element] = s.scalars[element] || math.IsNaN(s.elements[r][i])
	}
	if a.routine == nil {
		return
	}
	for i, o := range a.routine.Operands {
		if l.arrays[o.Block] != nil {
			s.include(l, o.Block, o.At, a.routine.pullback(i, s.elements[r]))
		}
	}
}

// carries reports whether a derivative can pass between the scalar r and its operand i.
func (l *Log) carries(r graph.Ref, i int) bool {
	n := l.g.At(r)
	if n.Is(prims.Mul) || n.Is(prims.MulAdd) && i < 2 || n.Is(prims.MulZero) && i == 1 {
		// A weight of 0 leaves a term out.
		weight, constant := l.g.Constant(n.Args[1-i])
		return !constant || weight != 0
	}
	return n.Kind != graph.Prim || n.Differentiable(i) && !l.passedOver(r, i)
}

// moving returns what has a derivative by the inputs. It skips the arrays that are not needed.
func (l *Log) moving(needed set) set {
	s := l.newSet()
	if a := l.arrays[inputBlock]; a != nil {
		s.elements[inputBlock] = slices.Repeat(member, len(a.values))
	}
	for r := inputBlock + 1; int(r) < len(l.values); r++ {
		if needed.elements[r] != nil {
			l.includeResults(s, r)
		}
		block, i, ok := l.element(r)
		s.scalars[r] = l.isInput(r) || ok && s.elements[block] != nil && math.IsNaN(s.elements[block][i])
		for i, a := range l.operands(r) {
			s.scalars[r] = s.scalars[r] || s.scalars[a] && l.carries(r, i)
		}
	}
	return s
}

// includeResults adds to s the elements of the block r that have a derivative by its members.
func (l *Log) includeResults(s set, r graph.Ref) {
	a := l.arrays[r]
	for i, element := range a.elements {
		if s.scalars[element] {
			s.include(l, r, i, member)
		}
	}
	if a.routine == nil {
		return
	}
	for i, o := range a.routine.Operands {
		if marks := s.elements[o.Block]; marks != nil && len(o.Values) > 0 {
			s.include(l, r, 0, a.routine.apply(a.routine.Pushforward, i, marks[o.At:][:len(o.Values)], len(a.values)))
		}
	}
}
