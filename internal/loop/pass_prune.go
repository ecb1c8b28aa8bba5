package loop

import "slices"

// prune removes the writes that nothing reads, and what only they needed.
func (p *Program) prune() {
	read := p.newHistory()
	wanted := func(a Access) bool { return p.Buffers[a.Buf].Role != Temp || read.latest(a) >= 0 }
	for i, s := range slices.Backward(p.Stmts) {
		if !some(Outputs(s), wanted) {
			p.Stmts[i] = nil
			continue
		}
		if l, ok := s.(*Loop); ok {
			dead := func(w Write) bool {
				return !wanted(w.Access) && (l.Form != Serial || !slices.ContainsFunc(l.Reads, w.mayOverlap))
			}
			if slices.ContainsFunc(l.Writes, dead) {
				p.Stmts[i] = p.without(l, dead)
			}
		}
		if r, ok := s.(*Repeat); ok {
			p.Stmts[i] = r.pruned(p, wanted)
		}
		for in := range Inputs(p.Stmts[i]) {
			read.add(in, i)
		}
	}
	p.Stmts = slices.DeleteFunc(p.Stmts, func(s Stmt) bool { return s == nil })
}
