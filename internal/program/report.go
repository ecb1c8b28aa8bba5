package program

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/replay"
)

// counts has the numbers of calls that left the fast path.
type counts struct {
	recompilations, fallbacks atomic.Int64

	mu       sync.Mutex
	failures map[callsite.Site]int64
	advice   map[callsite.Site]string
}

func (c *counts) guardFailed(site callsite.Site, advice map[callsite.Site]string, times int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == nil {
		c.failures, c.advice = make(map[callsite.Site]int64), make(map[callsite.Site]string)
	}
	c.failures[site] += times
	c.advice[site] = advice[site]
}

// Stats describes a program and how its calls have gone.
type Stats struct {
	// The sizes are for the main kind of call on the likeliest variant, and are zero
	// once the handle is closed. Interpreted speaks for every kind, and for batches.
	replay.Stats
	Operations int

	Recompilations, Fallbacks int64
	Failures                  map[callsite.Site]int64  // of guards
	Advice                    map[callsite.Site]string // for each of those

	Sparse []SparseStats // for each kind that the likeliest variant has compiled
}

// SparseStats describes the code for a sparse matrix.
type SparseStats struct {
	Call              string
	Entries, Products int // there are no products if it computes blocks
	Blocks            bool
}

// Stats describes the program.
func (h *Handle) Stats() Stats {
	p := h.Program
	s := Stats{Recompilations: p.counts.recompilations.Load(), Fallbacks: p.counts.fallbacks.Load()}
	if v := h.described(); v != nil {
		main := v.executables[mainKind(p.Outputs)].Load()
		s.Stats, s.Operations = main.schedule.Stats(), v.operations
		s.WorkCells = main.cells
		for kind := range v.executables {
			if e := v.executables[kind].Load(); e != nil {
				s.Interpreted = cmp.Or(s.Interpreted, e.schedule.Stats().Interpreted)
				if m := e.matrix; kinds[kind].sparse {
					s.Sparse = append(s.Sparse, SparseStats{e.call, m.Len(), m.Directions, m.IsDirect()})
				}
			}
		}
		for _, b := range v.batchCodes() {
			for _, tile := range b.tiles {
				s.Interpreted = cmp.Or(s.Interpreted, tile.schedule.Stats().Interpreted)
			}
		}
	}
	p.counts.mu.Lock()
	defer p.counts.mu.Unlock()
	s.Failures, s.Advice = maps.Clone(p.counts.failures), maps.Clone(p.counts.advice)
	return s
}

// Loops returns the optimised loops that Stats describes, and what they compute.
func (h *Handle) Loops() (loops *loop.Program, title string) {
	v, kind := h.described(), mainKind(h.Outputs)
	if v == nil {
		return new(loop.Program), kinds[kind].name
	}
	derived := v.derive("Listing", kind, h.MaxBytes).Program
	derived.Dump = nil
	return loop.Optimise(derived), kinds[kind].name
}
