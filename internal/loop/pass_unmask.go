package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// unmask makes an ordinary product of each masked one whose mask cannot matter.
//
// A mask matters only if the adjoint is 0 while the partial is infinite or NaN.
// But often the adjoint is computed from the partial: in (a·x − y)², the adjoint
// of a·x is 2(a·x − y), and its partial by a is x. Where the partial is not finite,
// such an adjoint is not finite either, and so is not 0.
func (p *Program) unmask() {
	var s spoilers
	for i, stmt := range p.Stmts {
		l, ok := stmt.(*Loop)
		if !ok || len(l.Body) > p.For().MaxUnmaskedNodes || !slices.ContainsFunc(l.Body, isMasked) {
			continue
		}
		if body := s.unmasked(l.Body); body != nil {
			changed := *l
			changed.Body = body
			p.Stmts[i] = &changed
		}
	}
}

func isMasked(n graph.Node) bool { return n.Is(prims.MulZero) }

// spoilers holds, for each node of a body, the nodes that cannot be infinite or
// NaN unless it is too.
type spoilers struct {
	sets  bitmap // one after another
	words int    // in each
}

func (s *spoilers) of(r graph.Ref) bitmap { return s.sets[int(r)*s.words:][:s.words] }

// unmasked returns a copy of a body with fewer masks, or nil if all may matter.
func (s *spoilers) unmasked(body []graph.Node) (changed []graph.Node) {
	s.words = (len(body) + 63) / 64
	s.sets = slices.Grow(s.sets[:0], s.words*len(body))[:s.words*len(body)]
	clear(s.sets)
	squares := graph.Absent(len(body))
	for r := range graph.Ref(len(body)) {
		n := body[r]
		if isMasked(n) && s.spoils(body, squares, n.Args[1], n.Args[0]) {
			if changed == nil {
				changed = slices.Clone(body)
			}
			n.Op = prims.Mul
			changed[r] = n
		} else if n.Is(prims.Square) {
			squares[n.Args[0]] = r
		}
		set := s.of(r)
		set.set(int32(r), int32(r)+1)
		for _, a := range spoiling(&n) {
			for i, word := range s.of(a) {
				set[i] |= word
			}
		}
	}
	return changed
}

// spoils reports whether node x cannot be infinite or NaN unless y is too.
func (s *spoilers) spoils(body []graph.Node, squares []graph.Ref, x, y graph.Ref) bool {
	switch n := &body[x]; {
	case s.of(y).find(int32(x), int32(x)+1, true) == int32(x):
		return true
	case n.Is(prims.Neg), n.Is(prims.Sin), n.Is(prims.Cos), n.Is(prims.Tanh): // which are finite if their operand is
		return s.spoils(body, squares, n.Args[0], y)
	case n.Is(prims.Add) && n.Args[0] == n.Args[1] && squares[n.Args[0]] != graph.None: // as a + a is if a² is
		return s.spoils(body, squares, squares[n.Args[0]], y)
	}
	return false
}

// spoiling returns the operands that make a node infinite or NaN if they are.
func spoiling(n *graph.Node) []graph.Ref {
	if n.Kind != graph.Prim {
		return nil
	}
	switch n.Op {
	case prims.Add, prims.Sub, prims.Mul, prims.MulAdd, prims.Neg, prims.Abs, prims.Square, prims.Sqrt, prims.Log, prims.Sin, prims.Cos:
		return n.Operands()
	case prims.MulZero, prims.Div:
		return n.Args[:1]
	}
	return nil
}
