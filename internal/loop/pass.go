package loop

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A pass rewrites a program so that it computes the same, to rounding. Each is
// in the file pass_NAME.go, and has cases in pass_test.go.
type pass struct {
	name   string
	run    func(*Program)
	leaves Stage // what holds afterwards
}

var passes = []pass{
	{"hoist", (*Program).hoist, Pure},
	{"copies", (*Program).placeCopies, Pure},
	{"align", (*Program).align, Pure},
	{"prune", (*Program).prune, Pure},
	{"serialise", (*Program).serialise, Pure},
	{"peel", (*Program).peel, Pure},
	{"propagate", (*Program).propagate, Pure},
	{"order", (*Program).order, Pure},
	{"fuse", (*Program).fuse, Fused},
	{"unmask", (*Program).unmask, Fused},
	{"segment", (*Program).segment, Fused},
	{"jam", (*Program).jam, Fused},
	{"stencil", (*Program).gatherStencils, Fused},
	{"tile", (*Program).tile, Fused},
	{"divide", (*Program).divide, Divided},
	{"shift", (*Program).shift, Divided},
	{"initialise", (*Program).initialise, Initialised},
	{"widen", (*Program).widen, Initialised},
}

// passOrder says which passes must come before which, and why.
var passOrder = []struct{ before, after, why string }{
	{"hoist", "serialise", "gathers make a loop look worth unrolling"},
	{"copies", "align", "its copies would be bypassed"},
	{"copies", "prune", "a copy that has been bypassed is dead"},
	{"prune", "serialise", "a body is small only without its dead code"},
	{"serialise", "peel", "it makes the serial loops that have most to peel"},
	{"peel", "fuse", "the vector loops that it makes can fuse with their neighbours"},
	{"propagate", "order", "a loop that reads a constant need not wait for it"},
	{"order", "fuse", "a loop joins its reverse only if nothing that the reverse needs lies between"},
	{"fuse", "unmask", "it needs an adjoint and what that is computed from in one body"},
	{"fuse", "segment", "the sum that sorting brings into a register is in the reverse loop"},
	{"fuse", "jam", "loops fuse only if they have the same rows"},
	{"fuse", "stencil", "fusion would undo it"},
	{"jam", "stencil", "rows that are taken together may trail each other"},
	{"stencil", "divide", "the passes before divide do not look inside a Parallel"},
	{"stencil", "tile", "the temporaries that it adds shrink to a tile"},
	{"tile", "divide", "tiles are found by the order of reads and writes, which divide loosens"},
	{"divide", "shift", "a loop with carries cannot be cut"},
	{"shift", "initialise", "the one update that it leaves can become a store"},
	{"divide", "initialise", "the cells that parts and tiles add need their fill"},
	{"initialise", "widen", "no other pass keeps the rows of a vector loop in order"},
}

func init() {
	if err := checkOrder(passes); err != nil {
		panic(err)
	}
}

func checkOrder(table []pass) error {
	for _, c := range passOrder {
		if before := position(table, c.before); before < 0 || before >= position(table, c.after) {
			return fmt.Errorf("pass %s must come before %s: %s", c.before, c.after, c.why)
		}
	}
	return nil
}

func position(table []pass, name string) int {
	return slices.IndexFunc(table, func(p pass) bool { return p.name == name })
}

// Optimise returns p fused, without dead code, and ready to run on memory with
// arbitrary contents. The result cannot be differentiated.
func Optimise(p *Program) *Program {
	p = p.Clone()
	p.settle()
	p.EndStep("derived", Pure)
	for _, pass := range passes {
		p.apply(pass)
	}
	if p.HasRepeat() {
		p.optimiseBodies()
		p.EndStep("bodies", Finished)
	}
	p.spare = nil
	return p
}

// optimiseBodies optimises the body of each Repeat, as a program of its own.
func (p *Program) optimiseBodies() {
	for i, s := range p.Stmts {
		if Bodies(s) != nil {
			p.Stmts[i] = p.withBodiesOptimised(s.(Opaque))
		}
	}
}

func (p *Program) withBodiesOptimised(s Opaque) Opaque {
	if each, ok := s.(*Each); ok {
		return &Each{each.Spans, p.withBodiesOptimised(each.First), each.Runs, each.Steps}
	}
	optimised := func(body *Program, name string) *Program {
		body = body.Clone()
		body.Target, body.Dump = p.Target, p.Dump.Sub(name)
		return Optimise(body)
	}
	r := *s.(*Repeat)
	r.Body = optimised(r.Body, "body")
	if r.Rewind != nil {
		r.Rewind = &Rewind{optimised(r.Rewind.Step, "rewind"), r.Rewind.Next, r.Rewind.Snapshots}
	}
	return &r
}

func (p *Program) apply(pass pass) {
	if p.Dump == nil && !p.For().Verify {
		pass.run(p)
		return
	}
	before := slices.Clone(p.Stmts)
	pass.run(p)
	if !slices.Equal(before, p.Stmts) {
		changes.count(pass.name)
	} else if pass.leaves < Initialised { // the later stages ask more than those before
		p.Dump.Write(pass.name, func() string { return "unchanged\n" })
		return
	}
	p.EndStep(pass.name, pass.leaves)
}

// EndStep ends a step of the compiler. If they are wanted, it dumps p under
// the step's name, and panics unless p is sound for a stage.
func (p *Program) EndStep(step string, stage Stage) {
	p.Dump.Write(step, func() string { return p.Listing(step) })
	if p.For().Verify {
		if err := p.Verify(stage); err != nil {
			panic("ad: internal error: after " + step + ": " + err.Error())
		}
	}
}

// A tally counts the programs that each pass has changed.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

var changes = tally{counts: make(map[string]int)}

func (t *tally) count(pass string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[pass]++
}

// Changes returns, for every pass, how many verified programs it has changed.
// Tests use it to see that they reach them all.
func Changes() map[string]int {
	counts := make(map[string]int)
	for _, pass := range passes {
		counts[pass.name] = 0
	}
	changes.mu.Lock()
	defer changes.mu.Unlock()
	maps.Copy(counts, changes.counts)
	return counts
}
