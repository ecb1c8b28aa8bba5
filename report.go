package ad

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ad/ad/internal/loop"
)

// ProgramStats describes the compiled gradient of a program, and how its calls
// have gone. Unless the function has one result, it describes the values instead.
type ProgramStats struct {
	Backend        string // "avx2", "neon" or "interpreter"
	Operations     int    // in the trace, after merging repeats and dropping the unused
	Loops          int    // in the schedule, pieces of straight-line code included
	Kernels        int    // distinct loop bodies
	CodeBytes      int    // of machine code
	DataBytes      int64  // the schedule, and the constants and indices compiled in
	WorkspaceBytes int64  // for each call in progress

	GuardFailures  int64 // replays that found they had taken the wrong path
	Recompilations int64 // traces compiled after the first
	Fallbacks      int64 // calls answered by the eager tape
	// Guards lists the lines whose guards have failed, the worst first.
	Guards []GuardStats

	// Interpreted says why the interpreter runs some or all of what has been
	// compiled so far, for any kind of call. It is empty if all is machine code.
	// The text is for people, and may change between releases.
	Interpreted string
}

// GuardStats counts the replays that failed first at a line of the user's code,
// which compares variables or reads a value.
type GuardStats struct {
	File     string
	Line     int
	Failures int64
}

// A report counts the calls that left the fast path.
type report struct {
	mu                        sync.Mutex
	failures                  map[uintptr]int64 // by call site
	recompilations, fallbacks int64
}

func (r *report) guardFailed(v *variant, guard int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failures == nil {
		r.failures = make(map[uintptr]int64)
	}
	r.failures[v.guardSites[guard]]++
}

func (r *report) count(n *int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*n++
}

func (r *report) recompiled() { r.count(&r.recompilations) }
func (r *report) fellBack()   { r.count(&r.fallbacks) }

// Stats describes the program. Sizes are those of the trace that it would try
// first, and zero once it is closed.
func (p *Program) Stats() ProgramStats {
	var s ProgramStats
	if p == nil {
		panic(p.checkUsable("Stats"))
	}
	if v := p.likeliest(); v != nil {
		g := v.plans[v.mainPlan()].Load().schedule.Stats()
		s = ProgramStats{
			Backend: g.Backend, Operations: v.operations, Loops: g.Loops, Kernels: g.Kernels,
			CodeBytes: g.CodeBytes, DataBytes: g.DataBytes, WorkspaceBytes: 8 * int64(g.WorkCells),
			Interpreted: g.Interpreted,
		}
		for kind := range v.plans {
			if other := v.plans[kind].Load(); other != nil {
				s.Interpreted = cmp.Or(s.Interpreted, other.schedule.Stats().Interpreted)
			}
		}
	}
	p.report.mu.Lock()
	defer p.report.mu.Unlock()
	s.Recompilations, s.Fallbacks = p.report.recompilations, p.report.fallbacks
	for site, n := range p.report.failures {
		s.GuardFailures += n
		file, line := position(site)
		i := slices.IndexFunc(s.Guards, func(g GuardStats) bool { return g.File == file && g.Line == line })
		if i < 0 {
			i, s.Guards = len(s.Guards), append(s.Guards, GuardStats{File: file, Line: line})
		}
		s.Guards[i].Failures += n
	}
	slices.SortFunc(s.Guards, func(a, b GuardStats) int {
		return cmp.Or(cmp.Compare(b.Failures, a.Failures), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	s.Guards = slices.Clip(s.Guards)
	return s
}

func (p *Program) likeliest() *variant {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.variants == nil {
		return nil
	}
	return p.variants[0]
}

// Listing returns the loops that [Program.Stats] describes as text. The text is
// for people, and its form may change between releases.
func (p *Program) Listing() string { return p.loops().Listing(p.title()) }

// DOT returns the same as Listing, as a graph for Graphviz.
func (p *Program) DOT() string { return p.loops().DOT(p.title()) }

func (p *Program) title() string {
	if p.outputs == 1 {
		return "gradient"
	}
	return "values"
}

func (p *Program) loops() *loop.Program {
	if p == nil {
		panic(p.checkUsable("Listing"))
	}
	v := p.likeliest()
	if v == nil {
		return new(loop.Program)
	}
	derived := v.derive("Listing", v.mainPlan(), p.config.maxBytes).Program
	derived.Dump = nil
	return loop.Optimise(derived)
}

// Listing returns the kernel of a compound operation as text, or just the name
// of a primitive. The text is for people, and its form may change between releases.
func (op *Op) Listing() string { return op.loops("Op.Listing").Listing(op.name) }

// DOT returns the same as Listing, as a graph for Graphviz.
func (op *Op) DOT() string { return op.loops("Op.DOT").DOT(op.name) }

func (op *Op) loops(method string) *loop.Program {
	if op == nil {
		panic(errNil(method, "the Op"))
	} else if op.compound == nil {
		return new(loop.Program)
	}
	return op.compound.kernel
}
