package loop

// widen makes a vector loop of each serial one whose rows depend on earlier rows
// but not on themselves, as in a scan down the columns of a matrix. It relies on
// back ends running the rows of any loop in order.
func (p *Program) widen() {
	for i, s := range p.Stmts {
		if l := loopOf(s, Serial); l != nil && len(l.Carries) == 0 && len(l.Counts) > 1 && l.lanesAreIndependent() {
			wide := *l
			wide.Form = Vector
			p.Stmts[i] = &wide
		}
	}
}

// lanesAreIndependent reports whether the lanes of each row may run in any order.
// It says no if they go down through memory, where vectors gain nothing.
func (l *Loop) lanesAreIndependent() bool {
	for a := range Accesses(l) {
		if a.Cells != nil || a.Stride < 0 {
			return false
		}
	}
	for i, w := range l.Writes {
		if w.Mode == Store && !w.injective {
			return false
		}
		for _, a := range l.Reads {
			if w.meetsInRow(a, l.Counts) {
				return false
			}
		}
		for _, v := range l.Writes[:i] {
			if (w.Mode != AddTo || v.Mode != AddTo) && w.meetsInRow(v.Access, l.Counts) {
				return false
			}
		}
	}
	return len(l.Writes) > 0
}

// meetsInRow reports whether some row may have a cell in both accesses, which are not listed.
func (a Access) meetsInRow(b Access, counts []int32) bool {
	if !a.mayOverlap(b) {
		return false
	} else if a.Dynamic || b.Dynamic {
		return true
	}
	for r, n := range counts {
		i, j := a.Offsets[r], b.Offsets[r]
		if i <= j+(n-1)*b.Stride && j <= i+(n-1)*a.Stride {
			return true
		}
	}
	return false
}
