package ad

import (
	"cmp"
	"slices"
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

// Stats describes the program. Sizes are those of the trace that it would try
// first, and zero once it is closed.
func (p *Program) Stats() ProgramStats {
	g := p.described("Stats").Stats()
	s := ProgramStats{
		Backend: g.Backend, Operations: g.Operations, Loops: g.Loops, Kernels: g.Kernels,
		CodeBytes: g.CodeBytes, DataBytes: g.DataBytes, WorkspaceBytes: 8 * int64(g.WorkCells),
		Recompilations: g.Recompilations, Fallbacks: g.Fallbacks, Interpreted: g.Interpreted,
	}
	for site, n := range g.Failures {
		s.GuardFailures += n
		file, line := site.Position()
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

// Listing returns the loops that [Program.Stats] describes as text. The text is
// for people, and its form may change between releases.
func (p *Program) Listing() string {
	loops, title := p.described("Listing").Loops()
	return loops.Listing(title)
}

// DOT returns the same as Listing, as a graph for Graphviz.
func (p *Program) DOT() string {
	loops, title := p.described("DOT").Loops()
	return loops.DOT(title)
}
