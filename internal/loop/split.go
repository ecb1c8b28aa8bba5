package loop

import (
	"github.com/ad/ad/internal/graph"
)

// A splitter takes the reverse loop out of a graph that holds a body together
// with its adjoint. Of the forward values that the reverse loop needs, it
// recomputes the cheap ones and has the forward loop save the others. Partial
// derivatives count as forward values, so they are computed where they can
// share work with the function itself.
type splitter struct {
	d             *Adjoint
	both          *Builder // becomes the forward loop
	writes        []Write  // those of the reverse loop
	carries       int      // the carries from this number on are adjoints
	primalBuffers BufferID // and so are the buffers from this one on

	rev     *Builder
	refs    []graph.Ref // where nodes are in rev
	traits  []traits
	stored  map[graph.Ref]Access
	packed  *Pattern
	cells   BufferID // what straight-line code has saved
	flipped map[*Pattern]*Pattern
}

type traits uint8

const (
	ofAdjoint traits = 1 << iota // depends on an adjoint
	varying                      // may differ between the lanes of a row
)

// reverse returns the reverse loop, and leaves the forward one in both.
func (s *splitter) reverse() *Loop {
	l := &s.both.l
	counts := l.Counts
	if l.Form == Serial {
		counts = backwards(counts)
	}
	s.rev, s.refs, s.cells = s.d.NewBuilder(l.Form, counts), graph.Absent(s.both.Len()), NoBuffer
	s.classify()

	carried := make([]graph.Ref, len(l.Carries))
	for k := s.carries; k < len(l.Carries); k++ {
		carried[k] = s.rev.Carry(s.access(l.Carries[k].Init))
		s.refs[s.both.Intern(graph.IndexNode(graph.Carried, graph.None, int32(k)))] = carried[k]
	}
	// In their own order, adjoints need few registers at a time.
	needed := s.needed()
	for r, is := range needed {
		if is && s.traits[r]&ofAdjoint != 0 {
			s.value(graph.Ref(r))
		}
	}
	for _, w := range s.writes {
		s.rev.WriteAt(s.access(w.Access), w.Mode, s.value(w.Value), s.value(w.At))
	}
	for k := s.carries; k < len(l.Carries); k++ {
		s.rev.SetNext(carried[k], s.value(l.Carries[k].Next), s.access(l.Carries[k].Final))
	}
	l.Carries = l.Carries[:s.carries]
	return s.rev.Finish()
}

func (s *splitter) classify() {
	// Short straight-line code saves nothing. Its adjoint then depends on no more
	// than it must, which often lets a large loop fuse with its reverse.
	savesOnce := s.both.l.Form == Once && int(s.both.Len()) > s.d.For().MaxRecomputed
	s.traits = make([]traits, s.both.Len())
	for r := range s.traits {
		n, t := s.both.At(graph.Ref(r)), &s.traits[r]
		for _, a := range n.Operands() {
			*t |= s.traits[a]
		}
		switch n.Kind {
		case graph.Load:
			a := s.both.l.Reads[n.Index()]
			if a.Buf >= s.primalBuffers {
				*t |= ofAdjoint
			}
			if !a.Uniform() || savesOnce {
				*t |= varying
			}
		case graph.Carried:
			*t |= varying
			if int(n.Index()) >= s.carries {
				*t |= ofAdjoint
			}
		}
	}
}

// needed returns the nodes that the reverse loop's results depend on.
func (s *splitter) needed() []bool {
	needed := make([]bool, len(s.traits))
	for _, w := range s.writes {
		needed[w.Value] = true
	}
	for _, c := range s.both.l.Carries[s.carries:] {
		needed[c.Next] = true
	}
	for r := len(needed) - 1; r >= 0; r-- {
		if needed[r] {
			for _, a := range s.both.At(graph.Ref(r)).Operands() {
				needed[a] = true
			}
		}
	}
	return needed
}

// value returns node r in the reverse loop.
func (s *splitter) value(r graph.Ref) graph.Ref {
	if r == graph.None || s.refs[r] != graph.None {
		return moved(s.refs, r)
	}
	switch n := *s.both.At(r); {
	case s.traits[r] == varying && (n.Kind == graph.Carried || n.Cost() > 1 || s.takesLong(r)):
		s.refs[r] = s.rev.Load(s.access(s.save(r)))
	case n.Kind == graph.Load:
		s.refs[r] = s.rev.load(s.access(s.both.l.Reads[n.Index()]), s.value(n.Displacement()), n.Finite)
	default:
		for _, a := range n.Operands() {
			s.value(a)
		}
		s.refs[r] = s.rev.Copy(&n, s.refs)
	}
	return s.refs[r]
}

// takesLong reports whether a loop had better save a forward value that only
// takes additions and products, because the reverse would need many of those.
// Straight-line code counts as a loop if it is the step of one.
func (s *splitter) takesLong(r graph.Ref) bool {
	least := s.d.For().MinSavedWork
	var work func(r graph.Ref, most int) int
	work = func(r graph.Ref, most int) (sum int) {
		n := s.both.At(r)
		if s.refs[r] != graph.None || s.traits[r] != varying || n.Cost() != 1 {
			return 0
		}
		sum = 1
		for _, a := range n.Operands() {
			if sum < most {
				sum += work(a, most-sum)
			}
		}
		return sum
	}
	return (s.both.l.Form != Once || s.d.isStep) && work(r, least) >= least
}

// save returns where the forward loop stores r, which it may do already.
func (s *splitter) save(r graph.Ref) Access {
	l := &s.both.l
	if s.stored == nil {
		s.stored = make(map[graph.Ref]Access)
		for _, w := range l.Writes {
			if w.Mode == Store && !w.Dynamic {
				s.stored[w.Value] = w.Access
			}
		}
	}
	a, ok := s.stored[r]
	switch {
	case ok:
		return a
	case l.Form == Once:
		if s.cells == NoBuffer {
			s.cells = s.d.NewTemp(0)
		}
		a = Access{s.cells, Cell(int32(s.d.Buffers[s.cells].Len))}
		s.d.Buffers[s.cells].Len++
	default:
		if s.packed == nil {
			s.packed = Packed(l.Counts, 0)
		}
		a = Access{s.d.NewTemp(l.Lanes()), s.packed}
	}
	s.both.Write(a, Store, r)
	return a
}

// access returns a as the reverse loop sees it. A serial one runs backwards.
func (s *splitter) access(a Access) Access {
	if s.both.l.Form != Serial || a.Pattern == nil {
		return a
	}
	if s.flipped == nil {
		s.flipped = make(map[*Pattern]*Pattern)
	}
	if s.flipped[a.Pattern] == nil {
		s.flipped[a.Pattern] = a.reversed(s.both.l.Counts)
	}
	return Access{a.Buf, s.flipped[a.Pattern]}
}
