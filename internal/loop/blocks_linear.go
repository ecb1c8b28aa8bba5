package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// isLinear reports whether all that s puts in buffers that vary is linear in what
// it takes from them. That holds of whatever the compiler derives, but a user's
// rule may do anything with an adjoint. An opaque statement is trusted.
func (x *expansion) isLinear(s Stmt) bool {
	if some(Inputs(s), func(a Access) bool { return x.varies[a.Buf] && x.nonzero[a.Buf] && a.Buf != x.seed }) {
		return false
	}
	l, ok := s.(*Loop)
	if !ok {
		for a := range Outputs(s) {
			x.nonzero[a.Buf] = x.nonzero[a.Buf] || !x.active[a.Buf]
		}
		return some(Inputs(s), func(a Access) bool { return x.active[a.Buf] })
	}
	active := l.activeBody(x.active)
	terms := x.terms(l, active)
	for r := range l.Body {
		if !terms[r] && slices.ContainsFunc(l.Body[r].Operands(), func(a graph.Ref) bool { return active[a] }) {
			return false
		}
	}
	return every(l.Writes, func(w Write) bool { return w.differentiable() && terms[w.Value] }) &&
		every(l.Carries, func(c Carry) bool {
			return !active[c.Next] && c.Final.Pattern == nil || x.isTerm(c.Init) && terms[c.Next]
		})
}

// isTerm reports whether what a reads is linear in the seed, which it is if it is zero.
func (x *expansion) isTerm(a Access) bool {
	return a.Buf != NoBuffer && (x.active[a.Buf] || !x.nonzero[a.Buf])
}

// terms returns which nodes of l are linear in the seed. The adjoint of something
// unused is a term that is zero.
func (x *expansion) terms(l *Loop, active []bool) []bool {
	carries := make([]bool, len(l.Carries))
	for k, c := range l.Carries {
		carries[k] = x.isTerm(c.Init)
	}
	for {
		terms, settled := x.termsGiven(l, active, carries), true
		for k, c := range l.Carries {
			if carries[k] && !terms[c.Next] {
				carries[k], settled = false, false
			}
		}
		if settled {
			return terms
		}
	}
}

// termsGiven is terms, given which carries are.
func (x *expansion) termsGiven(l *Loop, active, carries []bool) []bool {
	is := make([]bool, len(l.Body))
	for r := range l.Body {
		switch n, a := &l.Body[r], l.Body[r].Args; {
		case n.Kind == graph.Const:
			is[r] = n.Value() == 0
		case n.Kind == graph.Load:
			is[r] = x.isTerm(l.Reads[n.Index()]) && (n.N == 0 || !active[a[0]])
		case n.Kind == graph.Carried:
			is[r] = carries[n.Index()]
		case n.Is(prims.Add), n.Is(prims.Sub):
			is[r] = is[a[0]] && is[a[1]]
		case n.Is(prims.Mul), n.Is(prims.MulZero), n.Is(prims.MulEitherZero):
			is[r] = is[a[0]] && !active[a[1]] || is[a[1]] && !active[a[0]]
		case n.Is(prims.Neg):
			is[r] = is[a[0]]
		case n.Is(prims.Div):
			is[r] = is[a[0]] && !active[a[1]]
		case n.Is(prims.Where):
			is[r] = !active[a[0]] && is[a[1]] && is[a[2]]
		}
	}
	return is
}

// noteZeros notes where a statement that does not depend on the seed may write
// something but zeros.
func (x *expansion) noteZeros(s Stmt) {
	if l, ok := s.(*Loop); ok && l.Form != Serial {
		terms := x.terms(l, make([]bool, len(l.Body)))
		for _, w := range l.Writes {
			x.nonzero[w.Buf] = x.nonzero[w.Buf] || !terms[w.Value]
		}
		return
	}
	for a := range Outputs(s) {
		x.nonzero[a.Buf] = true
	}
}
