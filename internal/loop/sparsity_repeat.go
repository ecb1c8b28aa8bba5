package loop

import (
	"math/bits"
	"slices"

	"github.com/ad/ad/internal/sparse"
)

// isLong reports whether r has so many steps that it pays to look for a short cut.
func (r *Repeat) isLong() bool { return int(r.Steps) > r.Body.For().MaxFollowedSteps }

// blurs reports whether the search for a pattern does not tell the steps of r apart.
// It then takes a step that stands for any of them, until that adds nothing to the
// state. So the limit of a While costs no time.
func (r *Repeat) blurs() bool {
	return r.isLong() && (r.counted() || r.FindRead(State) >= 0 && r.touches() > maxFollowedTouches)
}

// maxFollowedTouches bounds the time that following the steps of a Repeat may take.
const maxFollowedTouches = 1 << 26

// touches estimates how often the steps of r read or write a cell, short of overflow.
func (r *Repeat) touches() (n int64) {
	for _, s := range r.Body.Stmts {
		if inner, ok := s.(*Repeat); ok {
			n += inner.touches()
		} else {
			n += int64(countTouches(s))
		}
	}
	return min(n+1, maxFollowedTouches+1) * int64(r.usualSteps())
}

// anyStep is the number of a step that stands for all.
const anyStep = -1

// stepAt returns the number of the step that r takes after so many others.
func (r *Repeat) stepAt(taken int32) int32 {
	if r.Backward {
		return r.Steps - 1 - taken
	}
	return taken
}

// partOf returns what port i of r is in a step, given the cells of its span's buffer.
func partOf[T any](cells []T, r *Repeat, span Access, i int, step int32) []T {
	n := int32(r.Body.Buffers[r.Ports[i].Buf].Len)
	if !r.Ports[i].Kind.Stepped() {
		step = 0
	}
	return cells[span.Lo+step*n:][:n]
}

// A repeatSpread runs a Repeat on sets.
type repeatSpread struct {
	*spread
	r       *Repeat
	spans   []Access
	body    spread
	blurred bool
	merged  [][]sparse.Set // if it is blurred, by stepped port: the union over the steps
}

// repeat takes every step that r may, and reports whether the sets stayed within
// maxBytes. The flags of r keep the earlier states among what the later ones depend on.
func (s *spread) repeat(r *Repeat, maxBytes int64) bool {
	active := r.activeBody(func(i int) bool { return s.active[r.Reads[i].Buf] })
	f := &repeatSpread{spread: s, r: r, spans: r.all(), blurred: r.blurs(), merged: make([][]sparse.Set, len(r.Ports))}
	f.body = spread{Sets: s.Sets, buffers: r.Body.Buffers, active: active, cells: make([][]sparse.Set, len(active)), foldsTrails: s.foldsTrails}
	looksUp := s.known != nil && looksUp(r.Body.Stmts, active)
	stepped := slices.ContainsFunc(r.Ports, func(p Port) bool { return p.Kind.Stepped() && active[p.Buf] })
	alike := f.blurred || r.isLong() && !stepped && !looksUp // a step that changes nothing is as good as the last

	var state []sparse.Set
	if in := r.FindRead(State); in >= 0 && active[r.Ports[in].Buf] {
		state = f.part(r.FindWrite(State), 0)
		copy(state, f.part(in, 0))
	}
	var foreseen *foreseenSteps
	if looksUp {
		foreseen = s.known.steps(r, active)
	}
	for taken := range r.Steps {
		step := r.stepAt(taken)
		if f.blurred {
			step = anyStep
		}
		if looksUp {
			f.body.known = foreseen.take(step)
		}
		before := slices.Clone(state)
		if !f.blurred {
			clear(state)
		}
		if f.bind(step, before); !f.body.run(r.Body.Stmts, maxBytes) {
			return false
		}
		// Comparing sets is dear, so it is done ever more rarely.
		if alike && bits.OnesCount32(uint32(taken+1)) == 1 && slices.EqualFunc(before, state, s.Equal) {
			break
		}
	}
	for i := len(r.Reads); i < len(r.Ports); i++ {
		for step := int32(0); f.merged[i] != nil && step < f.distinctSteps(i); step++ {
			copy(f.part(i, step), f.merged[i])
		}
	}
	return true
}

func (f *repeatSpread) part(i int, step int32) []sparse.Set {
	return partOf(f.of(f.spans[i].Buf), f.r, f.spans[i], i, step)
}

// bind gives the body its cells for a step, which starts from a state.
func (f *repeatSpread) bind(step int32, state []sparse.Set) {
	clear(f.body.cells)
	for i, port := range f.r.Ports {
		switch {
		case port.Kind == Count || !f.body.active[port.Buf]:
		case port.Kind == State && i < len(f.r.Reads):
			f.body.cells[port.Buf] = state
		case port.Kind.Stepped() && step == anyStep:
			f.body.cells[port.Buf] = f.mergedSteps(i)
		default:
			f.body.cells[port.Buf] = f.part(i, step)
		}
	}
}

// mergedSteps returns the union over the steps of a port, which starts empty if it is written.
func (f *repeatSpread) mergedSteps(i int) []sparse.Set {
	if f.merged[i] == nil {
		f.merged[i] = make([]sparse.Set, f.body.buffers[f.r.Ports[i].Buf].Len)
		for step := int32(0); i < len(f.r.Reads) && step < f.distinctSteps(i); step++ {
			for cell, set := range f.part(i, step) {
				f.merged[i][cell] = f.Union(f.merged[i][cell], set)
			}
		}
	}
	return f.merged[i]
}

// distinctSteps returns how many of the parts of a port of a blurred Repeat hold sets.
// The trail of a While is read only by Repeats that count the same steps, and so blur too.
func (f *repeatSpread) distinctSteps(i int) int32 {
	if f.foldsTrails && f.r.Ports[i].Kind == Trail && f.r.counted() {
		return 1
	}
	return f.r.Steps
}
