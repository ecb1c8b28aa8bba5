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

// colouring returns the scheme for a kind of matrix. It is bordered only if an
// unbordered one would need over borderGain times as many directions.
func colouring(kind Kind, p *sparse.Pattern, borderGain int) sparse.Scheme {
	if kinds[kind].secondOrder {
		return sparse.Symmetric(p)
	} else if s, ok := sparse.Border(p, borderGain); ok {
		return s
	}
	return sparse.General(p)
}

// makeSparse turns the product with a transposed matrix into the loops for its
// entries, by colouring or by blocks.
func (d *derivation) makeSparse(op string, kind Kind, maxBytes int64) {
	pattern, forward := findPattern(op, kind, d.Linear, maxBytes)
	borderCost := d.For().BorderProducts
	scheme, reverse := colouring(kind, pattern, borderCost), way{Linear: d.Linear, transposed: true}
	ways, products := []way{forward}, scheme.Directions
	if scheme.ByRows {
		ways = []way{reverse, forward}
	} else if !kinds[kind].secondOrder {
		ways = []way{forward, reverse}
	}
	if scheme.Bordered {
		products *= max(borderCost, 2)
	}
	if b := cheaperBlocks(ways, pattern, products, maxBytes); b != nil {
		d.Linear = loop.Linear{Program: b.Program, Seed: loop.NoBuffer, Product: b.Entries}
		d.matrix = sparse.Direct(pattern, b.From)
		return
	}
	if d.Linear = ways[0].Linear; scheme.Bordered {
		d.Linear = forward.Beside(reverse.Linear)
	}
	d.batch(scheme, maxBytes)
}

// The two ways may differ at a singular point. So blocks go the way that colouring
// would, unless that costs so many times more than the other, as it does if a full
// row or column comes out of a recurrence.
const otherWayGain = 4

// cheaperBlocks returns blocks that cost less than so many products of the first way, or else nil.
func cheaperBlocks(ways []way, pattern *sparse.Pattern, products int, maxBytes int64) *loop.Blocks {
	to, product := ways[0].For(), ways[0].Cost()
	percent := float64(products) * product / 100
	worthTrying := percent * float64(to.TrialPercent)
	if len(pattern.Index) == 0 || product > worthTrying { // blocks cost about a product at least
		return nil
	}
	if cost := ways[0].blockCost(maxBytes); len(ways) > 1 && cost > otherWayGain*product && cost > otherWayGain*ways[1].blockCost(maxBytes) {
		ways = []way{ways[1], ways[0]}
	}
	for i := range ways {
		w := &ways[i]
		if w.blockCost(maxBytes) > worthTrying {
			break
		}
		// The reverse of a user's rule is not seen to be linear, but its transpose is.
		b := w.Blocks(pattern, w.transposed, loop.Budget{Cost: percent * float64(to.BlockPercent), Bytes: maxBytes / 2})
		if b != nil || !w.transposed || !w.CallsUser() {
			return b
		}
	}
	return nil
}

func (w *way) blockCost(maxBytes int64) float64 {
	if w.sparsity == nil {
		w.sparsity = w.Sparsity(maxBytes)
	}
	return w.sparsity.BlockCost()
}
