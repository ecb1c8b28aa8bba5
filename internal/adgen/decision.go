package adgen

import (
	"go/token"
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

// inherit makes the decisions of a callee those of its call at pos.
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

// guardNote describes d as a guard.
func (d decision) guardNote() Note {
	why := map[decisionKind]string{
		comparison: ", whose sides do more than compute and assign floats",
		check:      ", of which one side panics",
		repeated:   ", which steers a loop or decides more than floats in one",
	}
	return d.note("guard on " + d.what + why[d.kind])
}
