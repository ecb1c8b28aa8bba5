package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// serialise makes a serial loop of each Repeat whose body is small. The state then
// stays in registers, and a step costs no dispatch. The small loops in any body are
// unrolled on the way.
func (p *Program) serialise() {
	for i, s := range p.Stmts {
		r, ok := s.(*Repeat)
		if !ok {
			continue
		}
		r = r.edited(p)
		r.Body.serialise()
		if !r.Body.unrollWhole() {
			r.Body.unroll()
		}
		if !slices.Equal(r.Body.Stmts, s.(*Repeat).Body.Stmts) {
			p.Stmts[i] = r
		}
		if len(r.Body.Stmts) != 1 || !r.endsSimply() || r.counted() && p.For().Abreast {
			continue
		}
		if step := loopOf(r.Body.Stmts[0], Once); step != nil && r.staysPut(step) {
			p.Stmts[i] = p.serial(r, step)
		}
	}
}

// endsSimply reports whether a serial loop can take the steps that r takes. One
// that goes backwards from a count addresses its rows dynamically, and so could
// write a trail only by clearing all of it first.
func (r *Repeat) endsSimply() bool {
	switch {
	case r.Rewind != nil:
		return false
	case r.Flags != nil:
		return r.Flags.Hi-r.Flags.Lo == 1
	}
	return !r.counted() || !r.Backward || r.FindWrite(Trail) < 0
}

// staysPut reports whether a step can be the body of a serial loop. It must touch
// only ports, constants and the step's number, read none of its outputs, update only
// sums, and have dynamic accesses only where all steps have the same cells.
func (r *Repeat) staysPut(step *Loop) bool {
	moves := func(a Access) bool {
		i := r.portOf(a.Buf)
		if i < 0 {
			return a.Buf != r.Index && r.Body.Buffers[a.Buf].Role != Constant || a.Buf == r.Index && a.Dynamic
		}
		return a.Dynamic && r.Ports[i].Kind != Shared && r.Ports[i].Kind != Sum
	}
	return !some(Accesses(step), moves) &&
		!some(Inputs(step), func(a Access) bool { return r.Body.Buffers[a.Buf].Role == Output }) &&
		every(step.Writes, func(w Write) bool { return w.Mode == Store || r.Body.Buffers[w.Buf].Role == Total })
}

// portOf returns the number of the port for a buffer of the body, or −1.
func (r *Repeat) portOf(buf BufferID) int {
	return slices.IndexFunc(r.Ports, func(p Port) bool { return p.Buf == buf })
}

// A serialiser moves the one statement of a body out to the program round it.
type serialiser struct {
	*Builder
	r         *Repeat
	spans     []Access
	counts    []int32
	constants map[BufferID]BufferID // from the body's to the program's
	step      graph.Ref             // the number of the step if it is known only at run time, else None
}

// serial returns the loop that does what r does, given the one statement of its body.
func (p *Program) serial(r *Repeat, step *Loop) *Loop {
	s := serialiser{r: r, spans: r.all(), counts: []int32{r.Steps}, constants: make(map[BufferID]BufferID), step: graph.None}
	s.Builder = p.NewBuilder(Serial, s.counts)
	s.l.While = r.counted()
	s.countDown()
	state, next := r.FindRead(State), r.FindWrite(State)
	carried := s.carryState()
	s.countUp()

	refs := make([]graph.Ref, len(step.Body))
	for i := range step.Body {
		n := &step.Body[i]
		if n.Kind != graph.Load {
			refs[i] = s.Copy(n, refs)
		} else if a := step.Reads[n.Index()]; state >= 0 && a.Buf == r.Ports[state].Buf {
			refs[i] = s.stateCell(carried, a.Lo)
		} else if a.Buf != NoBuffer && a.Buf == r.Index && s.step != graph.None {
			refs[i] = s.step
		} else {
			a, at := s.outside(a, moved(refs, n.Displacement()))
			refs[i] = s.load(a, at, n.Finite)
		}
	}
	results := slices.Repeat([]graph.Ref{s.Const(0)}, len(carried))
	for _, w := range step.Writes {
		port := r.portOf(w.Buf)
		if port == next {
			results[w.Lo] = refs[w.Value]
			continue
		} else if r.counted() && r.Ports[port].Kind == Row {
			w.Mode = AddTo // to the zeros that the steps not taken must leave
		}
		a, at := s.outside(w.Access, moved(refs, w.At))
		s.WriteAt(a, w.Mode, refs[w.Value], at)
	}
	s.storeGaps(step)
	for k, c := range carried {
		s.SetNext(c, results[k], Access{s.spans[next].Buf, Cell(s.spans[next].Lo + int32(k))})
	}
	return s.Finish()
}

// storeGaps has a counted loop store zeros in the cells of its trails that a step
// leaves alone. They would otherwise be filled for the steps that are not taken too.
func (s *serialiser) storeGaps(step *Loop) {
	for _, port := range s.r.Ports[len(s.r.Reads):] {
		if port.Kind != Trail || !s.r.counted() {
			continue
		}
		stored := make([]bool, s.r.Body.Buffers[port.Buf].Len)
		for _, w := range step.Writes {
			if w.Buf == port.Buf {
				stored[w.Lo] = true
			}
		}
		for cell, is := range stored {
			if !is {
				a, at := s.outside(Access{port.Buf, Cell(int32(cell))}, graph.None)
				s.WriteAt(a, Store, s.Const(0), at)
			}
		}
	}
}

// countDown adds a first carry for the steps that are left, if the Repeat reads a count.
func (s *serialiser) countDown() {
	i := s.r.FindRead(Count)
	if i < 0 {
		return
	}
	left := s.Carry(Access{s.spans[i].Buf, Cell(s.spans[i].Lo)})
	fewer := s.Do(prims.Sub, left, s.Const(1))
	s.SetNext(left, fewer, Access{})
	if s.r.Backward {
		s.step = fewer
	}
}

// countUp adds a carry for the steps that are taken, if the Repeat writes a count.
func (s *serialiser) countUp() {
	if i := s.r.FindWrite(Count); i >= 0 {
		taken := s.Carry(Access{s.p.NewTemp(1), Cell(0)})
		s.SetNext(taken, s.Do(prims.Add, taken, s.Const(1)), Access{s.spans[i].Buf, Cell(s.spans[i].Lo)})
	}
}

// carryState returns a carry for each cell of the state. That of a flag comes first in the loop.
func (s *serialiser) carryState() []graph.Ref {
	i := s.r.FindRead(State)
	if i < 0 {
		return nil
	}
	span := s.spans[i]
	carried := graph.Absent(span.Hi - span.Lo)
	if flag := s.r.Flags; flag != nil {
		carried[flag.Lo] = s.Carry(Access{span.Buf, Cell(span.Lo + flag.Lo)})
	}
	for k := range carried {
		if carried[k] == graph.None {
			carried[k] = s.Carry(Access{span.Buf, Cell(span.Lo + int32(k))})
		}
	}
	return carried
}

// stateCell returns what a step finds in a cell of the state. A flag is set, or
// there would be no step, and knowing that removes the masks.
func (s *serialiser) stateCell(carried []graph.Ref, cell int32) graph.Ref {
	if s.r.Flags != nil && cell == s.r.Flags.Lo {
		return s.Const(1)
	}
	return carried[cell]
}

// outside returns the cells that an access of the body has in all the steps, and their displacement.
func (s *serialiser) outside(a Access, at graph.Ref) (Access, graph.Ref) {
	buf, first, stride := a.Buf, int32(0), int32(0)
	switch i := s.r.portOf(a.Buf); {
	case a.Buf == NoBuffer:
	case a.Buf == s.r.Index:
		buf, stride = NoBuffer, 1
	case i >= 0:
		buf, first = s.spans[i].Buf, s.spans[i].Lo
		if s.r.Ports[i].Kind.Stepped() {
			stride = int32(s.r.Body.Buffers[a.Buf].Len)
		}
	default:
		if _, ok := s.constants[a.Buf]; !ok {
			s.constants[a.Buf] = s.p.NewBuffer(s.r.Body.Buffers[a.Buf])
		}
		buf = s.constants[a.Buf]
	}
	last := (s.r.Steps - 1) * stride
	switch {
	case a.Dynamic:
		return Access{buf, &Pattern{Offsets: []int32{first + a.Offsets[0]}, Dynamic: true, Lo: first + a.Lo, Hi: first + a.Hi}}, at
	case stride != 0 && s.step != graph.None:
		return Access{buf, Anywhere(s.counts, first+a.Lo, last+1)}, s.Do(prims.Mul, s.step, s.Const(float64(stride)))
	case s.r.Backward:
		first, stride = first+last, -stride
	}
	return Access{buf, Strided(s.counts, []int32{first + a.Lo}, stride)}, at
}
