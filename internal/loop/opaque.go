package loop

import "slices"

// An Opaque statement is performed by Go code: it is a [*Product], a [*Call], a
// [*Repeat] or an [*Each]. What it does is independent of where its cells are.
type Opaque interface {
	Stmt
	spans() *Spans
	// on returns a copy that works on other cells, in spans of the same lengths.
	on(cells Spans) Opaque
	// reverse appends to p the statements that add to the adjoints of the
	// reads, given those of the writes.
	reverse(p *Program, adjoints Spans)
}

// Spans are the cells of an opaque statement, each access one run of them. It
// stores to all that it writes, and if that includes a result of a routine, it
// writes nothing else that is read.
//
// Spans also give the adjoints of such cells. One that is not wanted, or is
// zero, has NoBuffer.
type Spans struct{ Reads, Writes []Access }

func (s *Spans) spans() *Spans { return s }

// all returns the reads and then the writes.
func (s *Spans) all() []Access { return slices.Concat(s.Reads, s.Writes) }

// mapped returns f of each span. It numbers the writes after the reads.
func (s *Spans) mapped(f func(i int, a Access) Access) Spans {
	all := s.all()
	for i, a := range all {
		all[i] = f(i, a)
	}
	n := len(s.Reads)
	return Spans{all[:n:n], all[n:]}
}

// A Call hands its cells to a user's code.
type Call struct {
	Spans
	Func External
}

// An External is a user's code.
type External interface {
	// Name is for listings.
	Name() string
	// Run computes the cells written from the cells read. It keeps no slice.
	Run(reads, writes [][]float64)
	// Reverse appends to p the statements that add to the adjoints of the
	// reads, given those of the writes.
	Reverse(p *Program, cells, adjoints Spans)
}

func (c *Call) on(cells Spans) Opaque              { return &Call{cells, c.Func} }
func (c *Call) reverse(p *Program, adjoints Spans) { c.Func.Reverse(p, c.Spans, adjoints) }

// An Each runs an opaque statement a number of times, independently, on cells
// that move on by a step each time. Its spans cover all the runs and the gaps
// between them, which it leaves alone.
type Each struct {
	Spans
	First Opaque // on the cells of the first run
	Runs  int32
	Steps []int32 // for each read, and then each write
}

func newEach(first Opaque, runs int32, steps []int32) *Each {
	all := first.spans().mapped(func(i int, a Access) Access {
		return Access{a.Buf, Run(a.Lo, a.Hi-a.Lo+(runs-1)*steps[i])}
	})
	return &Each{all, first, runs, steps}
}

// runs yields each run as a statement of its own.
func (e *Each) runs(yield func(Stmt) bool) {
	for run := range e.Runs {
		if !yield(e.First.on(e.First.spans().mapped(func(i int, a Access) Access {
			return Access{a.Buf, Run(a.Lo+run*e.Steps[i], a.Hi-a.Lo)}
		}))) {
			return
		}
	}
}

func (e *Each) on(cells Spans) Opaque {
	first := cells.mapped(func(i int, a Access) Access {
		return Access{a.Buf, Run(a.Lo, a.Hi-a.Lo-(e.Runs-1)*e.Steps[i])}
	})
	return &Each{cells, e.First.on(first), e.Runs, e.Steps}
}

// reverse differentiates one run, in a program of its own, and embeds that.
func (e *Each) reverse(p *Program, adjoints Spans) {
	one, bound, local := e.oneRun(p)
	e.First.on(e.mapped(local)).reverse(one, adjoints.mapped(local))
	p.embedRuns(one, e.Runs, bound)
}

// oneRun returns an empty program for one run of e. The function local gives it a
// buffer for cells of p that move as span i does, and notes that in bound.
func (e *Each) oneRun(p *Program) (one *Program, bound map[BufferID]Binding, local func(i int, a Access) Access) {
	one, bound = &Program{Target: p.Target}, make(map[BufferID]Binding)
	first := e.First.spans().all()
	return one, bound, func(i int, a Access) Access {
		cells := Run(0, first[i].Hi-first[i].Lo)
		if a.Buf == NoBuffer {
			return Access{NoBuffer, cells}
		}
		buf := one.NewTemp(int(cells.Hi))
		bound[buf] = Binding{Buf: a.Buf, Offset: a.Lo, Step: e.Steps[i]}
		return Access{buf, cells}
	}
}

// embedRuns embeds what has been made of one run of an Each.
func (p *Program) embedRuns(one *Program, runs int32, bound map[BufferID]Binding) {
	// Runs of a Repeat that were made apart may have taken different numbers of
	// steps, and so cannot be retraced together.
	p.embed(one, int(runs), bound, func(varies []bool) bool { return !one.HasRepeat() && one.embedsAcross(int(runs), varies) })
}
