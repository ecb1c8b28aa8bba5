package ad

import (
	"math"

	"github.com/ad/ad/internal/fault"
)

// InterpolateLinear returns the value at x of the straight lines through a table.
// The vector values has at least two elements. The vector knots says where they
// are: it has an increasing element for each, or just the first and the last if
// they are evenly spaced. Both may be variables, and get their derivatives.
//
// Outside the table, the first or last line goes on; clamp x to hold the end
// values instead. At a knot, the derivative is that of the line to its right; evenly
// spaced knots lie where rounding puts them. The result is NaN if x is, or if the two
// knots found round it do not increase. No other knots are checked.
//
// Like [Tensor.Take], it leaves a compiled program nothing to guard, and works in
// the body of a map. It takes constant time for evenly spaced knots, and
// logarithmic time for others.
func InterpolateLinear(knots, values Tensor, x Var) Var {
	s := findSegment("InterpolateLinear", knots, values, x)
	return s.fraction.MulAdd(s.rise, s.value)
}

// InterpolateCubic is [InterpolateLinear] with a cubic between each two knots, so
// that the first derivative is continuous. The slope at a knot is that of the
// parabola through it and its two neighbours, or at an end through the last three.
// So a quadratic is reproduced, and each result depends on four values at most.
// With evenly spaced knots this is the Catmull-Rom spline. Outside the table, the
// tangent at the end goes on.
func InterpolateCubic(knots, values Tensor, x Var) Var {
	s := findSegment("InterpolateCubic", knots, values, x)
	if values.Len() == 2 {
		return s.fraction.MulAdd(s.rise, s.value)
	}
	before, after := s.index.SubConst(1), s.index.AddConst(2)
	left := s.curvature(Where(s.index, before, after))
	right := s.curvature(Where(after.SubConst(float64(values.Len())), after, before))

	// With t the fraction, the cubic is value + t·rise − t·(1 − t)·bend.
	t := s.fraction.MaxConst(0).MinConst(1)
	rest, bend := Const(1).Sub(t), t.MulAdd(right.Sub(left), left)
	inside := t.MulAdd(s.rise.Sub(rest.Mul(bend)), s.value)
	endSlope := t.Sub(rest).MulAdd(bend, s.rise)
	return s.fraction.Sub(t).MulAdd(endSlope, inside)
}

// A segment is the part of a table between two neighbouring knots.
type segment struct {
	knots, values Tensor
	index         Var // of the left knot
	start, width  Var // that knot and the distance to the next, unless the knots are evenly spaced
	value, rise   Var // the value at that knot, and the step to the next
	fraction      Var // how far along it the point is: outside [0, 1] beyond the table
}

// findSegment returns the segment that x is in, or else the nearest.
func findSegment(op string, knots, values Tensor, x Var) segment {
	n := values.Len()
	if knots.Rank() != 1 || values.Rank() != 1 || n < 2 || knots.Len() != n && knots.Len() != 2 {
		panic(fault.New(op, ErrShape, "the knots have shape %v and the values %v; want [n] or [2], and [n], with n ≥ 2",
			knots.Shape(), values.Shape()))
	}
	s := segment{knots: knots, values: values}
	if s.evenlySpaced() {
		first := knots.At(0)
		position := x.Sub(first).Div(positiveOrNaN(knots.At(1).Sub(first)).DivConst(float64(n - 1)))
		// Clamping to the middle of a segment keeps the ends of the table from being jumps.
		index := position.MaxConst(0.5).MinConst(float64(n) - 1.5).Floor()
		s.index = Where(index.Step(Var{}), index, Var{}) // 0 for NaN
		s.fraction = position.Sub(s.index)
	} else {
		for candidates := n - 1; candidates > 1; candidates -= candidates / 2 {
			middle := s.index.AddConst(float64(candidates / 2))
			s.index = Where(x.Step(knots.Take(middle)), middle, s.index)
		}
		s.start = knots.Take(s.index)
		s.width = positiveOrNaN(knots.Take(s.index.AddConst(1)).Sub(s.start))
		s.fraction = x.Sub(s.start).Div(s.width)
	}
	s.value = values.Take(s.index)
	s.rise = values.Take(s.index.AddConst(1)).Sub(s.value)
	return s
}

func (s *segment) evenlySpaced() bool { return s.knots.Len() == 2 }

// curvature returns the leading coefficient of the parabola through both ends of
// the segment and the knot with another index, as a function of the fraction.
func (s *segment) curvature(other Var) Var {
	fraction := other.Sub(s.index)
	if !s.evenlySpaced() {
		fraction = s.knots.Take(other).Sub(s.start).Div(s.width)
	}
	return s.values.Take(other).Sub(s.value).Div(fraction).Sub(s.rise).Div(fraction.SubConst(1))
}

// positiveOrNaN returns a if that is positive, else NaN.
func positiveOrNaN(a Var) Var { return a.Add(Where(Const(0).Step(a), Const(math.NaN()), Var{})) }
