package program

import (
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/tape"
)

// A way is a product with a matrix, or with its transpose.
type way struct {
	loop.Linear
	transposed bool
	sparsity   *loop.Sparsity // nil until it is needed
}

// findPattern returns the pattern of a kind of matrix, and the product with the
// matrix, given the product with its transpose.
func findPattern(op string, kind Kind, pullback loop.Linear, maxBytes int64) (*sparse.Pattern, way) {
	forward := way{Linear: pullback}
	if !kinds[kind].secondOrder {
		forward.Linear = pullback.Transposed()
	}
	forward.sparsity = forward.Sparsity(maxBytes)
	p := forward.sparsity.Pattern()
	if p == nil {
		panic(fault.New(op, tape.ErrFull, "the matrix is too dense for the limit of %d bytes; use products with it", maxBytes))
	}
	if kinds[kind].secondOrder {
		p = p.Symmetrised()
	}
	return p, forward
}

func colouring(kind Kind, p *sparse.Pattern) sparse.Scheme {
	if kinds[kind].secondOrder {
		return sparse.Symmetric(p)
	}
	return sparse.General(p)
}

// makeSparse turns the product with a transposed matrix into the loops for its
// entries, by colouring or by blocks.
func (d *derivation) makeSparse(op string, kind Kind, maxBytes int64) {
	pattern, forward := findPattern(op, kind, d.Linear, maxBytes)
	scheme, ways := colouring(kind, pattern), []way{forward}
	if scheme.ByRows {
		ways = []way{{Linear: d.Linear, transposed: true}, forward}
	} else if !kinds[kind].secondOrder {
		ways = append(ways, way{Linear: d.Linear, transposed: true})
	}
	if b := cheaperBlocks(ways, &scheme, maxBytes); b != nil {
		d.Linear = loop.Linear{Program: b.Program, Seed: loop.NoBuffer, Product: b.Entries}
		d.matrix = sparse.Direct(pattern, b.From)
		return
	}
	d.Linear = ways[0].Linear
	d.batch(scheme, maxBytes)
}

// The two ways may differ at a singular point. So blocks go the way that colouring
// would, unless that costs so many times more than the other, as it does if a full
// row or column comes out of a recurrence.
const otherWayGain = 4

// cheaperBlocks returns blocks that cost less than a colouring, which goes the
// first way, or else nil.
func cheaperBlocks(ways []way, s *sparse.Scheme, maxBytes int64) *loop.Blocks {
	to, product := ways[0].For(), ways[0].Cost()
	percent := float64(s.Directions) * product / 100
	if s.Len() == 0 || product > percent*float64(to.TrialPercent) { // blocks cost about a product at least
		return nil
	}
	best, least := ways[0], ways[0].blockCost(maxBytes)
	if len(ways) > 1 && least > otherWayGain*product {
		if other := ways[1].blockCost(maxBytes); otherWayGain*other < least {
			best, least = ways[1], other
		}
	}
	if least > percent*float64(to.TrialPercent) {
		return nil
	}
	return best.Blocks(s.Pattern, best.transposed, loop.Budget{Cost: percent * float64(to.BlockPercent), Bytes: maxBytes / 2})
}

func (w way) blockCost(maxBytes int64) float64 {
	if w.sparsity == nil {
		w.sparsity = w.Sparsity(maxBytes)
	}
	return w.sparsity.BlockCost()
}
