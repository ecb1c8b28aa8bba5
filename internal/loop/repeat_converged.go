package loop

import "slices"

// A converged Repeat stands for endless steps from a state z that they leave
// alone, z = T(z, θ), and at which ∂T/∂z is zero, as it is for Newton's method.
// Its value is z. Its reverse solves the adjoint equation
//
//	w = z̄ + (∂T/∂z)ᵀ w
//
// and adds (∂T/∂θ)ᵀ w to the adjoint of θ. The last term of that equation is zero,
// so w is z̄, but the derivatives of the term are not. The equation is thus itself a
// converged Repeat, which costs nothing until it is differentiated, and so every
// order is exact.

// canConverge reports whether r has the form that a converged Repeat must.
func (r *Repeat) canConverge() bool {
	return r.Steps == 1 && r.FindRead(State) >= 0 && every(r.Ports, func(p Port) bool { return p.Kind == State || p.Kind == Shared })
}

// reverseConverged returns the reverse of a converged Repeat.
func (r *Repeat) reverseConverged(p *Program, adjoints Spans) []Stmt {
	state, next := r.FindRead(State), r.FindWrite(State)
	z, given := r.all()[next], adjoints.all()[next]
	pullback := func() (d *Adjoint, seed BufferID) {
		d = NewAdjoint(r.edited(p).Body)
		return d, d.SeedInput(r.Ports[next].Buf)
	}
	finish := func(d *Adjoint) *Program {
		d.Sweep()
		d.Buffers[r.Ports[next].Buf].Role = Temp
		d.prune()
		return d.Program
	}

	// Both pullbacks read what r does, but for its result in place of its start.
	reads := slices.Clone(r.Reads)
	reads[state] = z

	byState, seed := pullback()
	sum := byState.Want(r.Ports[state].Buf, Buffer{Role: Output})
	first := byState.NewBuffer(Buffer{Role: Input, Len: r.spanLen(r.Ports[state])})
	byState.Move(sum, 0, AddTo, first, 0, byState.Buffers[first].Len)
	equation := &Repeat{Body: finish(byState), Steps: 1, Index: NoBuffer, Converged: true}
	equation.Read(State, seed, given)
	equation.Read(Shared, first, given)
	for i, read := range reads {
		if equation.Body.Reads(r.Ports[i].Buf) {
			equation.Read(Shared, r.Ports[i].Buf, read)
		}
	}
	w := equation.Write(p, State, sum)

	byShared, seed := pullback()
	bound := map[BufferID]Binding{seed: w.binding()}
	for i, read := range reads {
		bound[r.Ports[i].Buf] = read.binding()
		if to := adjoints.Reads[i]; i != state && to.Buf != NoBuffer {
			bound[byShared.Want(r.Ports[i].Buf, Buffer{Role: Total})] = to.binding()
		}
	}
	before := p.Stmts
	p.Stmts = []Stmt{equation}
	p.Embed(finish(byShared), 1, bound)
	reverse := p.Stmts
	p.Stmts = before
	return reverse
}

// binding places a buffer on a span.
func (a Access) binding() Binding { return Binding{Buf: a.Buf, Offset: a.Lo} }

// settle replaces each converged Repeat, at any depth, by a copy of its state.
// The program can then no longer be differentiated.
func (p *Program) settle() {
	for _, s := range p.takeStmts() {
		if !hasConverged(s) {
			p.Stmts = append(p.Stmts, s)
			continue
		}
		switch s := s.(type) {
		case *Each:
			one, bound, local := s.oneRun(p)
			one.Stmts = []Stmt{s.First.on(s.mapped(local))}
			one.settle()
			p.embedRuns(one, s.Runs, bound)
		case *Repeat:
			p.Stmts = append(p.Stmts, s.settled(p))
		}
	}
}

func (r *Repeat) settled(p *Program) Stmt {
	if r.Converged {
		return p.move(r.all()[r.FindWrite(State)], Store, r.Reads[r.FindRead(State)])
	}
	c := r.edited(p)
	c.Body.settle()
	if r.Rewind != nil {
		c.Rewind = &Rewind{r.Rewind.Step.Clone(), r.Rewind.Next, r.Rewind.Snapshots}
		c.Rewind.Step.settle()
	}
	return c
}

func hasConverged(s Stmt) bool {
	if each, ok := s.(*Each); ok {
		return hasConverged(each.First)
	}
	r, ok := s.(*Repeat)
	return ok && (r.Converged || slices.ContainsFunc(Bodies(r), func(body *Program) bool {
		return slices.ContainsFunc(body.Stmts, hasConverged)
	}))
}
