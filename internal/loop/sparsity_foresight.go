package loop

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A foresight has the whole numbers that a program computes whatever its inputs, such
// as the number of a step plus 1. A dynamic access at such a position touches one
// cell, which keeps a pattern sparse. Every other number is unknown, and NaN here.
//
// Only arithmetic that is exact counts, as a back end may round the rest otherwise.
type foresight struct {
	buffers []Buffer
	hidden  []bool      // by buffer: nothing in it is known
	cells   [][]float64 // by buffer, once they are needed
	room    int64       // for more cells
}

// foresee runs a program in which some buffers depend on a seed. It returns nil if
// none of those is accessed dynamically, as there is then no use for the result.
func (p *Program) foresee(active []bool, maxBytes int64) *foresight {
	if !looksUp(p.Stmts, active) {
		return nil
	}
	f := newForesight(p.Buffers, active, maxBytes/2/8)
	f.run(p.Stmts, active)
	return f
}

func newForesight(buffers []Buffer, active []bool, room int64) *foresight {
	f := &foresight{buffers, slices.Clone(active), make([][]float64, len(buffers)), room}
	for id, b := range buffers {
		f.hidden[id] = f.hidden[id] || b.Role == Input || b.Role == Total || b.External > 0
	}
	return f
}

// looksUp reports whether statements, or their bodies, access an active buffer dynamically.
func looksUp(stmts []Stmt, active []bool) bool {
	return slices.ContainsFunc(stmts, func(s Stmt) bool {
		if each, ok := s.(*Each); ok {
			return looksUp([]Stmt{each.First}, active)
		} else if r, ok := s.(*Repeat); ok && touches(r, active) {
			return looksUp(r.Body.Stmts, r.activeBody(func(i int) bool { return active[r.Reads[i].Buf] }))
		}
		return some(Accesses(s), func(a Access) bool { return a.Dynamic && active[a.Buf] })
	})
}

// of returns the cells of a buffer, or nil if it is hidden.
func (f *foresight) of(buf BufferID) []float64 {
	switch b := &f.buffers[buf]; {
	case f.hidden[buf]:
		return nil
	case f.cells[buf] != nil:
	case b.Role == Constant:
		f.cells[buf] = b.Values
	case int64(b.Len) > f.room:
		f.hidden[buf] = true
	default:
		f.cells[buf], f.room = slices.Repeat([]float64{b.Fill}, b.Len), f.room-int64(b.Len)
	}
	return f.cells[buf]
}

func (f *foresight) read(buf BufferID, cell int32) float64 {
	if buf == NoBuffer {
		return float64(cell)
	} else if cells := f.of(buf); cells != nil {
		return whole(cells[cell])
	}
	return math.NaN()
}

func (f *foresight) write(buf BufferID, cell int32, mode Mode, value float64) {
	switch cells := f.of(buf); {
	case cells == nil:
	case mode == Store:
		cells[cell] = value
	case mode == AddTo:
		cells[cell] = whole(whole(cells[cell]) + value)
	default:
		cells[cell] = math.NaN()
	}
}

// hide makes a span unknown. A trail may hold a position beside it.
func (f *foresight) hide(span Access) {
	if int(span.Hi-span.Lo) == f.buffers[span.Buf].Len {
		f.hidden[span.Buf] = true
	}
	for cells, i := f.of(span.Buf), span.Lo; cells != nil && i < span.Hi; i++ {
		cells[i] = math.NaN()
	}
}

// whole returns v if it is a whole number that sums and products keep exact, and else NaN.
func whole(v float64) float64 {
	if v != math.Trunc(v) || math.Abs(v) >= 1<<53 {
		return math.NaN()
	}
	return v
}

func (f *foresight) run(stmts []Stmt, active []bool) {
	for _, s := range stmts {
		if !some(Outputs(s), func(a Access) bool { return !f.hidden[a.Buf] }) {
			continue
		}
		if l, ok := s.(*Loop); ok {
			f.loop(l)
		} else if each, ok := s.(*Each); ok {
			f.run(slices.Collect(each.runs), active)
		} else if r, ok := s.(*Repeat); ok && r.Rewind == nil && !r.blurs() {
			f.repeat(r, r.activeBody(func(i int) bool { return active[r.Reads[i].Buf] }))
		} else {
			for out := range Outputs(s) {
				f.hide(out)
			}
		}
	}
}

func (f *foresight) loop(l *Loop) {
	for _, w := range l.Writes {
		f.hidden[w.Buf] = f.hidden[w.Buf] || w.Dynamic
	}
	lane, before := f.lanes(l), int32(0)
	for row, count := range l.Counts {
		for i := range count {
			lane.compute(row, before, i)
			for k := range l.Writes {
				w := &l.Writes[k]
				f.write(w.Buf, w.cell(row, before, i), w.Mode, lane.nodes[w.Value])
			}
		}
		for k, c := range l.Carries {
			if c.Final.Pattern != nil {
				f.write(c.Final.Buf, c.Final.cell(row, int32(row), 0), Store, lane.carried[k])
			}
		}
		before += count
	}
}

// A foreseenLane has the numbers of a loop in one lane after another.
type foreseenLane struct {
	f              *foresight
	l              *Loop
	nodes, carried []float64
}

func (f *foresight) lanes(l *Loop) *foreseenLane {
	return &foreseenLane{f, l, make([]float64, len(l.Body)), make([]float64, len(l.Carries))}
}

// compute moves on to lane i of a row, which has so many lanes before it.
func (at *foreseenLane) compute(row int, before, i int32) {
	for k := 0; i == 0 && k < len(at.carried); k++ {
		init := at.l.Carries[k].Init
		at.carried[k] = at.f.read(init.Buf, init.cell(row, int32(row), 0))
	}
	for r := range at.l.Body {
		at.nodes[r] = at.value(&at.l.Body[r], row, before, i)
	}
	for k, c := range at.l.Carries {
		at.carried[k] = at.nodes[c.Next]
	}
}

func (at *foreseenLane) value(n *graph.Node, row int, before, i int32) float64 {
	switch n.Kind {
	case graph.Const:
		return whole(n.Value())
	case graph.Carried:
		return at.carried[n.Index()]
	case graph.Load:
		a := at.l.Reads[n.Index()]
		if cell, ok := at.cell(a, n.Displacement(), row, before, i); ok {
			return at.f.read(a.Buf, cell)
		}
		return math.NaN()
	}
	var args [prims.MaxArity]float64
	for k, a := range n.Operands() {
		if args[k] = at.nodes[a]; math.IsNaN(args[k]) {
			return math.NaN()
		}
	}
	switch n.Op {
	case prims.Add, prims.Sub, prims.Mul, prims.MulAdd, prims.Neg, prims.Square, prims.Abs, prims.Min, prims.Max, prims.Mod,
		prims.Floor, prims.Step, prims.Equal, prims.Less, prims.Where, prims.StopGradient:
		return whole(n.Op.Eval(args[0], args[1], args[2]))
	default:
		return math.NaN()
	}
}

// cell returns the cell that an access touches in the lane in hand, if that is known.
// A nil lane knows no displacement.
func (at *foreseenLane) cell(a Access, displacement graph.Ref, row int, before, i int32) (cell int32, ok bool) {
	if !a.Dynamic {
		return a.cell(row, before, i), true
	} else if at != nil {
		if cell := float64(a.Offsets[row]) + at.nodes[displacement]; cell >= float64(a.Lo) && cell < float64(a.Hi) {
			return int32(cell), true
		}
	}
	return 0, false
}

// repeat stores what is known of the results of r. Of one that may end early, that is only its trail.
func (f *foresight) repeat(r *Repeat, active []bool) {
	spans, steps := r.all(), f.steps(r, active)
	known := make([]bool, len(spans))
	for i := len(r.Reads); i < len(spans); i++ {
		kind := r.Ports[i].Kind
		known[i] = r.Steps > 0 && (kind == Trail || (kind == Row || kind == State) && !r.counted() && !r.Converged)
	}
	for taken := range r.Steps {
		step := r.stepAt(taken)
		body := steps.take(step)
		for i, port := range r.Ports {
			if known[i] = known[i] && body.of(port.Buf) != nil && f.of(spans[i].Buf) != nil; known[i] {
				copy(partOf(f.of(spans[i].Buf), r, spans[i], i, step), body.of(port.Buf))
			}
		}
	}
	for i := len(r.Reads); i < len(spans); i++ {
		if !known[i] {
			f.hide(spans[i])
		}
	}
}

// foreseenSteps takes the steps of a Repeat, and changes nothing outside it.
type foreseenSteps struct {
	outer  *foresight
	r      *Repeat
	active []bool    // by buffer of the body
	state  []float64 // nil if it is hidden
}

func (f *foresight) steps(r *Repeat, active []bool) *foreseenSteps {
	s := &foreseenSteps{outer: f, r: r, active: active}
	if i := r.FindRead(State); i >= 0 && !r.counted() && !r.Converged && !r.blurs() {
		s.state = s.part(i, 0)
	}
	return s
}

// part returns what read i is in a step, or nil if that is hidden.
func (s *foreseenSteps) part(i int, step int32) []float64 {
	cells := s.outer.of(s.r.Reads[i].Buf)
	if cells == nil || step == anyStep && s.r.Ports[i].Kind.Stepped() {
		return nil
	}
	return partOf(cells, s.r, s.r.Reads[i], i, step)
}

// take runs the next step, which has a number, and returns what the body then holds.
func (s *foreseenSteps) take(step int32) *foresight {
	r := s.r
	body := newForesight(r.Body.Buffers, s.active, s.outer.room)
	give := func(buf BufferID, cells []float64) {
		body.cells[buf], body.hidden[buf] = cells, cells == nil || s.active[buf]
	}
	if r.Index != NoBuffer && step != anyStep {
		give(r.Index, []float64{float64(step)})
	} else if r.Index != NoBuffer {
		give(r.Index, nil)
	}
	for i, port := range r.Ports[:len(r.Reads)] {
		if port.Kind == State {
			give(port.Buf, s.state)
		} else if port.Kind != Count {
			give(port.Buf, s.part(i, step))
		}
	}
	if body.run(r.Body.Stmts, s.active); s.state != nil {
		s.state = body.of(r.Ports[r.FindWrite(State)].Buf)
	}
	return body
}
