package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A decision is a place where the course of a twin depends on an active value.
// Unless it is merged, a compiled program has a guard there.
type decision struct {
	place
	kind decisionKind
	what string
}

type decisionKind int

const (
	comparison decisionKind = iota // an enclosing ad.Branch can merge it
	check                          // one side panics: it stays a guard, and does not hinder merging
	repeated                       // a comparison that a loop makes, so that the paths are beyond counting
	recursion                      // not a guard itself, but as unbounded as a loop
	onValue                        // a guard on a number
)

func (f *function) decide(pos token.Pos, kind decisionKind, what string) {
	f.current.decisions = append(f.current.decisions, decision{f.at(pos), kind, what})
}

// inherit adds the decisions of a callee to those of the caller. One in the standard library or in
// a stand-in is put down to the call, at pos.
func (f *function) inherit(decisions []decision, pos token.Pos) {
	for _, d := range decisions {
		if d.in != nil && d.in.pkg.Module == nil && d.in.pkg != f.own {
			d.place, d.what = f.at(pos), "a comparison inside the call"
		}
		if !slices.Contains(f.current.decisions, d) {
			f.current.decisions = append(f.current.decisions, d)
		}
	}
}

// collect prints text, and returns its decisions instead of leaving them to the enclosing code.
func (f *function) collect(text code) (string, []decision) {
	outer := f.current.decisions
	f.current.decisions = nil
	printed := text()
	inner := f.current.decisions
	f.current.decisions = outer
	return printed, inner
}

// reclassed gives another kind to the comparisons among the decisions.
func reclassed(decisions []decision, kind decisionKind) []decision {
	for i := range decisions {
		if decisions[i].kind == comparison {
			decisions[i].kind = kind
		}
	}
	return decisions
}

// mergeable reports whether there is a comparison, and nothing that forbids merging it.
func mergeable(decisions []decision) bool {
	return slices.ContainsFunc(decisions, isComparison) &&
		!slices.ContainsFunc(decisions, func(d decision) bool { return d.kind > check })
}

func isComparison(d decision) bool { return d.kind == comparison }

// warnOfSearch warns if s, which compares active values in a loop, steers a variable
// that is computed from none. Such are the ends of the bracket in a bisection.
func (f *function) warnOfSearch(s, loop ast.Stmt) {
	for n := range ast.Preorder(s) {
		assignment, ok := n.(*ast.AssignStmt)
		if !ok || assignment.Tok != token.ASSIGN {
			continue
		}
		for target, source := range assignments(n) {
			v, _ := rootOf(f.info, target)
			steered := v != nil && !within(bodyOf(loop), v.Pos()) && isFloat(f.values[target].typ) && f.info.Types[source].Value == nil
			if b := f.values[target].bit; steered && (!b.active() || b.mergeChoice() != choice{}) {
				f.warnings = append(f.warnings, f.at(s.Pos()).note(types.ExprString(target)+" depends on differentiated values only through comparisons, "+
					"so its derivative is 0; if this loop searches for a root or a minimum, write its twin by hand, with package solve"))
				return
			}
		}
	}
}

// guardNote describes d as a guard.
func (d decision) guardNote() Note {
	const sides = "whose sides do more than assign floats at places known beforehand"
	why := map[decisionKind]string{
		comparison: ", " + sides,
		check:      ", of which one side panics",
		repeated:   ", which ends a loop, or " + sides,
	}
	return d.note("guard on " + d.what + why[d.kind])
}
