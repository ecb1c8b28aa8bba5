package loop

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/tape"
)

// activeBody returns the buffers of the body that depend differentiably on the
// reads for which isActive holds.
func (r *Repeat) activeBody(isActive func(read int) bool) []bool {
	active := make([]bool, len(r.Body.Buffers))
	for i, port := range r.Ports[:len(r.Reads)] {
		if port.Kind != Count && isActive(i) {
			active[port.Buf] = true
		}
	}
	rewound := r.FindRead(Rewound)
	if rewound >= 0 && slices.Contains(active, true) {
		active[r.Ports[rewound].Buf] = true
	}
	activate(r.Body.Stmts, active)
	if in := r.FindRead(State); in >= 0 {
		state, next := r.Ports[in].Buf, r.Ports[r.FindWrite(State)].Buf
		if active[next] && !active[state] {
			active[state] = true
			activate(r.Body.Stmts, active)
		}
		active[next] = active[next] || active[state] // as there may be no step at all
	}
	return active
}

// activate marks the buffers that r writes and that depend on those marked.
func (r *Repeat) activate(active []bool) {
	inside := r.activeBody(func(i int) bool { return active[r.Reads[i].Buf] })
	for i, port := range r.Ports[len(r.Reads):] {
		if port.Kind != Count && inside[port.Buf] {
			active[r.Writes[i].Buf] = true
		}
	}
}

// reverse runs r again, as it cannot replace it by one that leaves a trail.
func (r *Repeat) reverse(p *Program, adjoints Spans) {
	again := r.on(r.mapped(func(i int, a Access) Access {
		if i < len(r.Reads) {
			return a
		}
		return Access{p.NewTemp(int(a.Hi - a.Lo)), Run(0, a.Hi-a.Lo)}
	}))
	forward, reverse := again.(*Repeat).differentiate(p, adjoints, nil)
	p.Stmts = append(append(p.Stmts, forward), reverse...)
}

// A reversal differentiates a Repeat. The reverse is another, which takes the
// same steps the other way: its state is the adjoint of the state, and its body
// the reverse of the body. So it can be differentiated in turn.
type reversal struct {
	p             *Program
	forward, back *Repeat
	body          *Adjoint
	state         BufferID // that the body reads, or NoBuffer
	after         []Stmt   // which add what back writes to the adjoints
	renew         func(trail Access) (old, renewed Access)
}

// differentiate returns r as it must now be, and its reverse. The function
// renew is [Adjoint.renewTrail], or nil.
func (r *Repeat) differentiate(p *Program, adjoints Spans, renew func(Access) (old, renewed Access)) (forward *Repeat, reverse []Stmt) {
	if r.Rewind != nil {
		panic(errTooLong(r))
	} else if r.Converged {
		return r, r.reverseConverged(p, adjoints)
	}
	v := &reversal{p: p, forward: r.edited(p), state: NoBuffer, renew: renew}
	v.body = NewAdjoint(v.forward.Body)
	v.body.isStep = true
	v.back = &Repeat{Body: v.body.Program, Steps: r.Steps, Backward: !r.Backward, Index: r.Index}
	active := r.activeBody(func(i int) bool { return adjoints.Reads[i].Buf != NoBuffer })
	v.seed(active, adjoints.Writes)
	v.want(active, adjoints.Reads)

	seeding := len(v.body.Stmts)
	reversed := v.body.Sweep()
	for _, port := range r.Ports[len(r.Reads):] {
		if port.Kind != Count {
			v.body.Buffers[port.Buf].Role = Temp
		}
	}
	v.recall(seeding, reversed)
	return v.forward, append([]Stmt{v.back}, v.after...)
}

// seed gives the reverse the adjoints of what the forward Repeat writes.
func (v *reversal) seed(active []bool, adjoints []Access) {
	r := v.forward
	for i, port := range r.Ports[len(r.Reads):] {
		from := adjoints[i]
		switch {
		case port.Kind == Count:
			v.back.Read(Count, NoBuffer, r.Writes[i])
			continue
		case !active[port.Buf], from.Buf == NoBuffer && port.Kind != State:
			continue
		case from.Buf == NoBuffer:
			from = Access{v.p.NewTemp(r.spanLen(port)), Run(0, int32(r.spanLen(port)))}
		case port.Kind == Sum:
			port.Kind = Shared
		}
		v.back.Read(port.Kind, v.body.SeedInput(port.Buf), from)
	}
}

// want has the reverse read what the forward Repeat reads, and write the adjoints of that.
func (v *reversal) want(active []bool, adjoints []Access) {
	r := v.forward
	for i, port := range r.Ports[:len(r.Reads)] {
		if port.Kind == State {
			v.state = port.Buf
		} else {
			v.back.Read(port.Kind, port.Buf, r.Reads[i])
		}
		if port.Kind == Count {
			continue
		}
		to, like := adjoints[i], Buffer{Role: Output}
		if port.Kind == Shared {
			port.Kind, like.Role = Sum, Total
		}
		// The adjoint of a state is needed by the step before, whoever else wants it.
		if port.Kind == State && !active[r.Ports[r.FindWrite(State)].Buf] || port.Kind != State && to.Buf == NoBuffer {
			continue
		}
		port.Buf = v.body.Want(port.Buf, like)
		if port.Kind == Trail && v.storeTrail(port, r.Reads[i]) {
			continue
		}
		if written := v.back.Write(v.p, port.Kind, port.Buf); to.Buf != NoBuffer {
			v.after = append(v.after, v.p.move(to, AddTo, written))
		}
	}
}

// storeTrail has a port of the reverse store the whole adjoint of a trail so far,
// and reports whether it can.
func (v *reversal) storeTrail(port Port, trail Access) bool {
	if v.renew == nil {
		return false
	}
	old, renewed := v.renew(trail)
	if renewed.Buf == NoBuffer {
		return false
	}
	if old.Buf != NoBuffer {
		n := v.body.Buffers[port.Buf].Len
		earlier := v.body.NewBuffer(Buffer{Role: Input, Len: n})
		v.body.Move(port.Buf, 0, AddTo, earlier, 0, n)
		v.back.Read(Trail, earlier, old)
	}
	v.back.write(port, renewed)
	return true
}

// recall chooses how the reverse comes by the values of each step. The
// statements of the forward step lie between two positions in the body.
//
// If there is room, the forward Repeat leaves a trail of all that the reverse
// reads. Failing that, it leaves its states, and the reverse computes each step
// again. Failing that too, the reverse computes the states from snapshots.
func (v *reversal) recall(first, end int) {
	whole, to := v.body.Program, v.p.For()
	step, reverse := whole.emptied(), whole.emptied()
	step.Stmts, reverse.Stmts = whole.Stmts[first:end], slices.Concat(whole.Stmts[:first], whole.Stmts[end:])
	for id, b := range v.forward.Body.Buffers {
		step.Buffers[id].Role = b.Role
	}
	reverse.prune()
	room := min(to.MaxBytes/2, to.MaxStateBytes)
	if saved := v.computedFor(reverse, step.Stmts); v.trailBytes(saved) <= min(room/2, to.MaxSavedBytes) {
		v.leaveTrail(step, reverse, saved)
		return
	}
	reverse = whole.Clone()
	reverse.prune()
	if states := v.computedFor(reverse, nil); v.trailBytes(states) <= room {
		v.leaveTrail(v.forward.Body, reverse, states)
		return
	}
	v.rewind(reverse, room)
}

// computedFor returns the buffers that the reverse reads, of the state and those that some statements write.
func (v *reversal) computedFor(reverse *Program, stmts []Stmt) (list []BufferID) {
	computed := make([]bool, len(reverse.Buffers))
	if v.state != NoBuffer {
		computed[v.state] = true
	}
	for _, s := range stmts {
		for out := range Outputs(s) {
			computed[out.Buf] = true
		}
	}
	for _, s := range reverse.Stmts {
		for in := range Inputs(s) {
			if computed[in.Buf] {
				computed[in.Buf], list = false, append(list, in.Buf)
			}
		}
	}
	return list
}

func (v *reversal) trailBytes(saved []BufferID) (bytes int64) {
	for _, buf := range saved {
		bytes += int64(v.body.Buffers[buf].Len)
	}
	return min(bytes, math.MaxInt32/8) * 8 * int64(v.forward.Steps)
}

// leaveTrail completes both Repeats, with the saved buffers side by side in a trail.
func (v *reversal) leaveTrail(step, reverse *Program, saved []BufferID) {
	forward, back := step.emptied(), reverse.emptied()
	// The step may have the buffers of the reverse too, and does not use them.
	for id := len(v.forward.Body.Buffers); id < len(forward.Buffers); id++ {
		if forward.Buffers[id].Role != Constant {
			forward.Buffers[id].Role = Temp
		}
	}
	written, read := forward.NewBuffer(Buffer{Name: "trail", Role: Output}), back.NewBuffer(Buffer{Name: "trail", Role: Input})
	inForward, inBack := unmoved(step), unmoved(reverse)
	var copies []Stmt
	for _, buf := range saved {
		b, at := forward.Buffers[buf], int32(forward.Buffers[written].Len)
		inBack[buf] = Binding{Buf: read, Offset: at}
		if b.Role == Temp && math.Float64bits(b.Fill) == 0 {
			inForward[buf] = Binding{Buf: written, Offset: at}
		} else if b.Len > 0 {
			copies = append(copies, forward.move(Access{written, Run(at, int32(b.Len))}, Store, Access{buf, Run(0, int32(b.Len))}))
		}
		forward.Buffers[written].Len += b.Len
		back.Buffers[read].Len += b.Len
	}
	forward.Embed(step, 1, inForward)
	forward.Stmts = append(forward.Stmts, copies...)
	back.Embed(reverse, 1, inBack)
	v.forward.Body, v.back.Body = forward, back
	v.back.Read(Trail, read, v.forward.Write(v.p, Trail, written))
}

// unmoved returns the bindings that embed p in a copy of itself.
func unmoved(p *Program) map[BufferID]Binding {
	bound := make(map[BufferID]Binding, len(p.Buffers))
	for id := range BufferID(len(p.Buffers)) {
		bound[id] = Binding{Buf: id}
	}
	return bound
}

// rewind completes the reverse, with as many snapshots as fit in so many bytes.
func (v *reversal) rewind(reverse *Program, bytes int64) {
	r := v.forward
	if r.Backward {
		panic(errTooLong(r))
	}
	step := r.pruned(v.p, func(Access) bool { return false }).Body
	snapshots := min(bytes, v.p.For().MaxSnapshotBytes) / (8 * int64(step.Buffers[v.state].Len))
	v.back.Body = reverse
	v.back.Read(Rewound, v.state, r.Reads[r.FindRead(State)])
	v.back.Rewind = &Rewind{step, r.Ports[r.FindWrite(State)].Buf, int32(max(snapshots, 2))}
}

func errTooLong(r *Repeat) error {
	return fault.New("Loop", tape.ErrFull, "the states of %d steps pass the limit on memory, so only gradients and products with the transposed Jacobian can be taken; "+
		"raise WithMaxBytes, or lower the number or the limit of steps", r.Steps)
}
