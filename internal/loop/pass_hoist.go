package loop

// hoist copies to consecutive cells, once, what every step of a Repeat would
// gather from a shared port: the parameters that a body captures, for example,
// which lie in the order of their first use. It also runs before differentiation,
// so that their adjoints are summed in consecutive cells too.
func (p *Program) hoist() {
	for _, s := range p.takeStmts() {
		if r, ok := s.(*Repeat); ok && r.Rewind == nil {
			s = p.hoisted(r)
		}
		p.Append(s)
	}
}

// hoisted appends the copies for r, and returns r reading those.
func (p *Program) hoisted(r *Repeat) *Repeat {
	c := r.edited(p)
	if c.Body.unrollWhole() { // which gathers nothing, and is better differentiated as one piece
		return c
	}
	packed, cells, changed := p.NewTemp(0), c.Body.NewBuffer(Buffer{Name: "gathered", Role: Input}), false
	for i, s := range c.Body.Stmts {
		l := loopOf(s, Vector)
		for k := 0; l != nil && k < len(l.Reads); k++ {
			a := l.Reads[k]
			port := r.portOf(a.Buf)
			if a.Buf == NoBuffer || port < 0 || r.Ports[port].Kind != Shared || a.Cells == nil && (a.Stride == 0 || a.Stride == 1) ||
				l.Lanes() > max(r.Body.Buffers[a.Buf].Len, p.For().MaxUnrolledLanes) {
				continue
			}
			span, to := r.Reads[port], Packed(l.Counts, int32(p.Buffers[packed].Len))
			shift := reshaping{runs: 1, from: l.Counts, to: l.Counts}
			b := p.NewBuilder(Vector, l.Counts)
			b.Write(Access{packed, to}, Store, b.Load(Access{span.Buf, shift.pattern(a.Pattern, Binding{Offset: span.Lo, spread: 1})}))
			p.Append(b.Finish())
			p.Buffers[packed].Len += (l.Lanes() + p.For().Lanes - 1) / p.For().Lanes * p.For().Lanes // whole vectors
			l = l.clone()
			l.Reads[k], c.Body.Stmts[i], changed = Access{cells, to}, l, true
		}
	}
	if !changed {
		return r
	}
	c.Body.Buffers[cells].Len = p.Buffers[packed].Len
	c.Read(Shared, cells, Access{packed, Run(0, int32(p.Buffers[packed].Len))})
	return c.pruned(p, func(Access) bool { return true })
}
