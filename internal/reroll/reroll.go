// Package reroll recovers the loops that a function had from a trace of it.
//
// It takes four steps. The graph is cut into small trees (cut.go), and trees
// that differ only in their leaves are given one template (forest.go). Trees of
// a template that can run together are grouped (schedule.go). A large group
// becomes a vector loop (group.go, layout.go); what is left becomes serial loops
// where it repeats, and straight-line code where it does not (scalar.go).
package reroll

import (
	"sync"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
)

// Recover appends to t.Program the statements that compute the given blocks, and
// returns the number of scalar operations that those need. Nothing can be
// recorded afterwards.
func Recover(t *trace.Trace, results ...graph.Ref) int {
	t.Seal()
	t.Program.Dump.Write("graph", t.Listing)
	c := cut(t, results)
	s := newScheduler(t, c.forest())
	s.wanted = sync.OnceValue(func() []bool { return wantedBy(t, results) })
	s.run()
	t.Program.EndStep("loops", loop.Pure)
	return c.operations
}
