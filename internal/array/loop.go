package array

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// A Recurrence is a body that runs for a number of steps.
//
// The first States inputs of the body are the state, and as many outputs the
// next one. Its other inputs are the same in every step, its other outputs are
// rows of a result, and its Index is the number of the step.
type Recurrence struct {
	Body   Body
	States int
	Steps  int
	// If While is set, the last state is a scalar, 1 or 0, and steps are taken only until
	// that is 0 or the body fails. The rows of the other steps are zeros.
	While bool
	// Converged is as in [loop.Repeat]. There is then one step, and no row.
	Converged bool
}

// Loop returns the routine of a recurrence. Its operands are the inputs of the
// body's first step. Its results are the last state, and then each row of every
// step, with the steps as a first axis. Its status is that of the first step to fail.
func Loop(name string, rec Recurrence, operands []Shape, maxCells int64) *Routine {
	b := NewBuilder(name, operands, maxCells)
	b.require(rec.Steps >= 0 && rec.Steps <= math.MaxInt32, "the number of steps is %d, and must be from 0 to %d", rec.Steps, math.MaxInt32)
	traced, checked := rec.Body, rec.Body.Status != loop.NoBuffer

	// The states lie side by side, followed by the status.
	states := slices.Clone(b.In[:rec.States])
	if checked {
		states = append(states, b.mapped(func(g body) graph.Ref { return g.Const(math.Inf(1)) }, b.temp()))
	}
	start := b.temp(totalSize(states))
	for i, part := range partsOf(start, states) {
		b.copy(part, states[i])
	}

	step := newStep(b, rec, states)
	r := &loop.Repeat{Body: step.Program, Steps: int32(rec.Steps), Index: step.index, Converged: rec.Converged}
	r.Read(loop.State, step.state.Buf, start.cells())
	for i, buf := range step.shared {
		r.Read(loop.Shared, buf, b.In[rec.States+i].cells())
	}
	end := start
	var rows []Value
	if rec.Steps > 0 {
		end.Buf = r.Write(b.Program, loop.State, step.next.Buf).Buf
	}
	for i, buf := range step.rows {
		dims := traced.Shapes[rec.States+i].AppendDims([]int{rec.Steps})
		b.afford(int64(rec.Steps) * int64(step.Buffers[buf].Len))
		rows = append(rows, Dense(r.Write(b.Program, loop.Row, buf).Buf, 0, dims...))
	}
	if rec.While && rec.Steps > 0 {
		r.Flags = loop.Cell(int32(totalSize(states[:rec.States]) - 1))
		r.Write(b.Program, loop.Count, loop.NoBuffer)
	}
	if rec.Steps > 0 && len(r.Writes) > 0 {
		b.Append(r)
	}

	ends := partsOf(end, states)
	for _, v := range slices.Concat(ends[:rec.States], rows) {
		b.copy(b.Result(v.Dims...), v)
	}
	if checked {
		b.report(ends[rec.States])
	}
	return b.Finish()
}

func totalSize(values []Value) (n int) {
	for _, v := range values {
		n += v.Size()
	}
	return n
}

// partsOf cuts a dense view into ones with the shapes of others.
func partsOf(whole Value, like []Value) (parts []Value) {
	for _, v := range like {
		parts = append(parts, Dense(whole.Buf, whole.Offset, v.Dims...))
		whole.Offset += v.Size()
	}
	return parts
}

// A step is the body of a recurrence as that of a [loop.Repeat].
type step struct {
	*Builder
	state, next  Value
	shared, rows []loop.BufferID
	index        loop.BufferID
}

func newStep(outer *Builder, rec Recurrence, states []Value) *step {
	s := &step{Builder: &Builder{Program: new(loop.Program), r: outer.r, maxCells: outer.maxCells}, index: loop.NoBuffer}
	traced, bound := rec.Body, make(map[loop.BufferID]loop.Binding)
	port := func(name string, role loop.Role, n int) Value {
		return Dense(s.NewBuffer(loop.Buffer{Name: name, Role: role, Len: n}), 0, n)
	}
	s.state, s.next = port("state", loop.Input, totalSize(states)), port("next", loop.Output, totalSize(states))
	old, next := partsOf(s.state, states), partsOf(s.next, states)
	for i, buf := range traced.Inputs {
		if i < rec.States {
			bound[buf] = old[i].binding()
		} else {
			s.shared = append(s.shared, port("", loop.Input, outer.In[i].Size()).Buf)
			bound[buf] = loop.Binding{Buf: s.shared[i-rec.States]}
		}
	}
	if traced.Index != loop.NoBuffer {
		s.index = port("step", loop.Input, 1).Buf
		bound[traced.Index] = loop.Binding{Buf: s.index}
	}
	outputs := slices.Clone(next[:rec.States])
	for _, shape := range traced.Shapes[rec.States:] {
		outputs = append(outputs, port("", loop.Output, shape.Size()))
		s.rows = append(s.rows, outputs[len(outputs)-1].Buf)
	}
	computed := slices.Clone(outputs)
	for i, buf := range traced.Outputs {
		if rec.While {
			computed[i] = s.temp(outputs[i].Dims...)
		}
		bound[buf] = computed[i].binding()
	}
	status := s.newStatus()
	if traced.Status != loop.NoBuffer {
		bound[traced.Status] = status.binding()
	}
	s.Embed(traced.Program, 1, bound)

	if rec.While {
		flag := rec.States - 1
		computed[flag] = s.mapped(func(g body) graph.Ref {
			return g.Do(prims.Where, g.Do(prims.Less, g.in[1], g.Const(math.Inf(1))), g.Const(0), g.in[0])
		}, computed[flag], status)
		s.mask(old[flag], outputs, computed, old[:rec.States])
		status = s.mapped(func(g body) graph.Ref { return g.Do(prims.Where, g.in[0], g.in[1], g.Const(math.Inf(1))) }, old[flag], status)
	}
	if traced.Status != loop.NoBuffer {
		s.each(next[rec.States], loop.Store, func(g body) graph.Ref {
			return g.Do(prims.Where, g.Do(prims.Less, g.in[0], g.Const(math.Inf(1))), g.in[0], g.in[1])
		}, old[rec.States], status)
	}
	return s
}

// mask stores what has been computed where a flag is set. Elsewhere the states,
// which come first, keep their old values, and the rows are zeros.
func (s *step) mask(flag Value, dst, computed, old []Value) {
	for i, v := range computed {
		otherwise := s.temp().spread(v.Dims)
		if i < len(old) {
			otherwise = old[i]
		}
		s.each(dst[i], loop.Store, applying(prims.Where), flag.spread(v.Dims), v, otherwise)
	}
}
