package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// serialise makes a serial loop of each Repeat whose body is small and whose
// number of steps is fixed. The state then stays in registers, and a step costs
// no dispatch. The small loops in any body are unrolled on the way.
func (p *Program) serialise() {
	for i, s := range p.Stmts {
		r, ok := s.(*Repeat)
		if !ok {
			continue
		}
		r = r.edited(p)
		r.Body.serialise()
		r.Body.unroll()
		if !slices.Equal(r.Body.Stmts, s.(*Repeat).Body.Stmts) {
			p.Stmts[i] = r
		}
		if len(r.Body.Stmts) != 1 || r.counted() || r.Rewind != nil {
			continue
		}
		if step := loopOf(r.Body.Stmts[0], Once); step != nil && r.staysPut(step) {
			p.Stmts[i] = p.serial(r, step)
		}
	}
}

// staysPut reports whether a step has no cells in memory but those of ports and
// constants, stores each once, and has dynamic accesses only where all steps have the same cells.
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
}

func (p *Program) serial(r *Repeat, step *Loop) *Loop {
	s := serialiser{r: r, spans: r.all(), counts: []int32{r.Steps}, constants: make(map[BufferID]BufferID)}
	s.Builder = p.NewBuilder(Serial, s.counts)
	state, next := r.FindRead(State), r.FindWrite(State)
	var carried, results []graph.Ref
	if state >= 0 {
		for cell := s.spans[state].Lo; cell < s.spans[state].Hi; cell++ {
			carried = append(carried, s.Carry(Access{s.spans[state].Buf, Cell(cell)}))
		}
		results = slices.Repeat([]graph.Ref{s.Const(0)}, len(carried))
	}
	refs := make([]graph.Ref, len(step.Body))
	for i := range step.Body {
		n := &step.Body[i]
		if n.Kind != graph.Load {
			refs[i] = s.Copy(n, refs)
		} else if a := step.Reads[n.Index()]; state >= 0 && a.Buf == r.Ports[state].Buf {
			refs[i] = carried[a.Lo]
		} else {
			refs[i] = s.load(s.outside(a), moved(refs, n.Displacement()), n.Finite)
		}
	}
	for _, w := range step.Writes {
		if next >= 0 && w.Buf == r.Ports[next].Buf {
			results[w.Lo] = refs[w.Value]
		} else {
			s.WriteAt(s.outside(w.Access), w.Mode, refs[w.Value], moved(refs, w.At))
		}
	}
	for k, c := range carried {
		s.SetNext(c, results[k], Access{s.spans[next].Buf, Cell(s.spans[next].Lo + int32(k))})
	}
	return s.Finish()
}

// outside returns the cells that an access of the body has in all the steps.
func (s *serialiser) outside(a Access) Access {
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
	if s.r.Backward {
		first, stride = first+(s.r.Steps-1)*stride, -stride
	}
	if a.Dynamic {
		return Access{buf, &Pattern{Offsets: []int32{first + a.Offsets[0]}, Dynamic: true, Lo: first + a.Lo, Hi: first + a.Hi}}
	}
	return Access{buf, Strided(s.counts, []int32{first + a.Lo}, stride)}
}
