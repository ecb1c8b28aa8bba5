package loop

import "slices"

// CallsUser reports whether a statement of p, at any depth, runs a user's code.
func (p *Program) CallsUser() bool { return slices.ContainsFunc(p.Stmts, callsUser) }

func callsUser(s Stmt) bool {
	if each, ok := s.(*Each); ok {
		s = each.First
	}
	_, isCall := s.(*Call)
	return isCall || slices.ContainsFunc(Bodies(s), (*Program).CallsUser)
}

// Gate makes the calls of users' code, from a statement on, depend on a cell.
// Where that is 0 they are left out and give zeros, and so are those of their
// derivatives. It keeps a user's operation from the side of a branch that is not taken.
func (p *Program) Gate(first int, on Access) {
	for i := first; i < len(p.Stmts); i++ {
		if callsUser(p.Stmts[i]) {
			p.Stmts[i] = p.gated(p.Stmts[i].(Opaque), on)
		}
	}
}

func (p *Program) gated(s Opaque, on Access) Opaque {
	switch s := s.(type) {
	case *Call:
		return &Call{Spans{append(slices.Clip(s.Reads), on), s.Writes}, gatedCall{s.Func}}
	case *Each:
		return newEach(p.gated(s.First, on), s.Runs, slices.Insert(slices.Clone(s.Steps), len(s.Reads), 0))
	case *Repeat:
		if s.Rewind != nil {
			panic(errTooLong(s))
		}
		r := s.edited(p)
		port := r.Body.NewBuffer(Buffer{Name: "on", Role: Input, Len: 1})
		r.Body.Gate(0, Access{port, Run(0, 1)})
		r.Read(Shared, port, on)
		return r
	}
	return s
}

// A gatedCall reads one cell more than the code that it runs, which says whether to.
type gatedCall struct{ External }

func (g gatedCall) Run(reads, writes [][]float64) {
	if n := len(reads) - 1; reads[n][0] != 0 {
		g.External.Run(reads[:n], writes)
		return
	}
	for _, cells := range writes {
		clear(cells)
	}
}

func (g gatedCall) Reverse(p *Program, cells, adjoints Spans) {
	n, first := len(cells.Reads)-1, len(p.Stmts)
	g.External.Reverse(p, Spans{cells.Reads[:n], cells.Writes}, Spans{adjoints.Reads[:n], adjoints.Writes})
	p.Gate(first, cells.Reads[n])
}
