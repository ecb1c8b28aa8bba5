package lower

import (
	"slices"

	"github.com/ad/ad/internal/kernel"
	"github.com/ad/ad/internal/loop"
)

// A scratch is the end of the workspace, where matrix products pack their
// operands. It has a share for each product that may be running at one time.
type scratch struct{ start, share, shares int64 }

func newScratch(p *loop.Program, after int64) scratch {
	s := scratch{start: after}
	for _, stmt := range p.Stmts {
		stmts, parts := []loop.Stmt{stmt}, 1
		if parallel, ok := stmt.(*loop.Parallel); ok {
			stmts, parts = slices.Concat(parallel.Parts...), len(parallel.Parts)
		}
		for _, inner := range stmts {
			if cells := scratchCells(inner); cells > 0 {
				s.start = (after + cacheLine - 1) / cacheLine * cacheLine
				s.share, s.shares = max(s.share, sizeClass(cells)), max(s.shares, int64(parts))
			}
		}
	}
	return s
}

func (s scratch) end() int64 { return s.start + s.share*s.shares }

// from returns the shares from the given one on.
func (s scratch) from(share int) scratch {
	return scratch{s.start + s.share*int64(share), s.share, s.shares - int64(share)}
}

// scratchCells returns how much scratch memory a statement needs.
func scratchCells(stmt loop.Stmt) int {
	switch stmt := stmt.(type) {
	case *loop.Each:
		return scratchCells(stmt.First)
	case *loop.Product:
		return max(kernel.Scratch(stmt.X.Dims[1], stmt.Y.Dims[2], stmt.X.Dims[2]), 1)
	}
	return 0
}
