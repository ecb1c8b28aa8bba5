package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// peel moves elementary functions that are not part of a recurrence out of its
// serial loop, into vector loops before and after it: the logarithm of a
// likelihood at each step of a filter, for example.
func (p *Program) peel() {
	for _, s := range p.takeStmts() {
		l := loopOf(s, Serial)
		if l == nil || l.While || l.Lanes() < p.For().MinPeeledLanes*len(l.Counts) || l.readsItsWrites() {
			p.Append(s)
			continue
		}
		parts := newPeeler(p, l)
		if !parts.worthwhile() {
			p.Append(s)
			continue
		}
		for part := range peelParts {
			p.Append(parts.loop(part))
		}
	}
}

func (l *Loop) readsItsWrites() bool {
	return some(Outputs(l), func(out Access) bool { return some(Inputs(l), out.mayOverlap) })
}

// A peelPart is one of the loops that a serial one becomes.
type peelPart uint8

const (
	prologue peelPart = iota
	recurrence
	epilogue
	peelParts
)

// A peeler gives each node of a body to a part. Where a later part needs it, it
// is computed again if it is cheap, and else handed on in a temporary.
type peeler struct {
	p      *Program
	l      *Loop
	parts  []peelPart
	cheap  []bool // it needs no carry, and no elementary function that differs between lanes
	handed map[graph.Ref]Access
}

func newPeeler(p *Program, l *Loop) *peeler {
	n := len(l.Body)
	e := &peeler{p: p, l: l, parts: make([]peelPart, n), cheap: make([]bool, n), handed: make(map[graph.Ref]Access)}
	feeds := make([]bool, n) // a carry
	for _, c := range l.Carries {
		feeds[c.Next] = true
	}
	for r := n - 1; r >= 0; r-- {
		for _, a := range l.Body[r].Operands() {
			feeds[a] = feeds[a] || feeds[r]
		}
	}
	carried, varies := make([]bool, n), make([]bool, n)
	for r := range l.Body {
		node, late := &l.Body[r], false
		carried[r] = node.Kind == graph.Carried
		varies[r] = carried[r] || node.Kind == graph.Load && !l.Reads[node.Index()].Uniform()
		e.cheap[r] = !carried[r]
		for _, a := range node.Operands() {
			carried[r], varies[r] = carried[r] || carried[a], varies[r] || varies[a]
			e.cheap[r], late = e.cheap[r] && e.cheap[a], late || e.parts[a] == epilogue
		}
		dear := varies[r] && node.Cost() >= graph.ElementaryCost
		e.cheap[r] = e.cheap[r] && !dear
		switch {
		case !carried[r]:
			e.parts[r] = prologue
		case late || dear && !feeds[r]:
			e.parts[r] = epilogue
		default:
			e.parts[r] = recurrence
		}
	}
	return e
}

// worthwhile reports whether any elementary function moves, and what is handed
// on fits in memory. If so, it makes the temporaries.
func (e *peeler) worthwhile() bool {
	var handed []graph.Ref
	moves := false
	for r := range e.l.Body {
		moves = moves || !e.cheap[r] && e.parts[r] != recurrence
		for _, a := range e.l.Body[r].Operands() {
			if !e.cheap[a] && e.parts[a] < e.parts[r] {
				handed = append(handed, a)
			}
		}
	}
	for _, c := range e.l.Carries {
		if !e.cheap[c.Next] && e.parts[c.Next] == prologue {
			handed = append(handed, c.Next)
		}
	}
	for _, w := range e.l.Writes {
		for _, r := range [...]graph.Ref{w.Value, w.At} {
			if r != graph.None && !e.cheap[r] && e.parts[r] < e.partOf(w) {
				handed = append(handed, r)
			}
		}
	}
	slices.Sort(handed)
	handed = slices.Compact(handed)
	if to := e.p.For(); !moves || 8*int64(len(handed))*int64(e.l.Lanes()) > min(to.MaxSavedBytes, to.MaxBytes/8) {
		return false
	}
	for _, r := range handed {
		e.handed[r] = Access{e.p.NewTemp(e.l.Lanes()), Packed(e.l.Counts, 0)}
	}
	return true
}

// partOf returns the part that makes a write.
func (e *peeler) partOf(w Write) peelPart {
	part := e.parts[w.Value]
	if w.At != graph.None {
		part = max(part, e.parts[w.At])
	}
	return part
}

// loop returns one of the parts, or nil if that has nothing to do.
func (e *peeler) loop(part peelPart) *Loop {
	l, form := e.l, Vector
	if part == recurrence {
		form = Serial
	}
	b, refs := e.p.NewBuilder(form, l.Counts), graph.Absent(len(l.Body))
	var carried []graph.Ref
	for i := 0; part == recurrence && i < len(l.Carries); i++ {
		carried = append(carried, b.Carry(l.Carries[i].Init))
	}
	for r := range graph.Ref(len(l.Body)) {
		n := &l.Body[r]
		switch handed, isHanded := e.handed[r]; {
		case e.parts[r] != part && !e.cheap[r]:
			if isHanded && e.parts[r] < part {
				refs[r] = b.Load(handed)
			}
			continue
		case n.Kind == graph.Carried:
			refs[r] = carried[n.Index()]
		case n.Kind == graph.Load:
			refs[r] = b.load(l.Reads[n.Index()], moved(refs, n.Displacement()), n.Finite)
		default:
			refs[r] = b.Copy(n, refs)
		}
		if handed, ok := e.handed[r]; ok {
			b.Write(handed, Store, refs[r])
		}
	}
	for _, w := range l.Writes {
		if e.partOf(w) == part {
			b.rewrite([]Write{w}, refs)
		}
	}
	for k, c := range carried {
		b.SetNext(c, refs[l.Carries[k].Next], l.Carries[k].Final)
	}
	return b.Finish()
}
