package eval

import (
	"math/bits"

	"github.com/ad/ad"
)

var det = Eval{
	Name: "det", Primal: "primal", Derivatives: []string{"gradient"},
	Shortcut: "the compiler merges repeated minors",
	prepare:  prepareDet,
	workloads: func() (all []Workload) {
		for ell := 5; ell <= 11; ell++ {
			all = append(all, workload(ell == 9, func(g generator) fields {
				return fields{"ell": ell, "A": g.uniform(ell * ell)}
			}, "%d", ell))
		}
		return all
	},
}

// maxDetOrder is the last order at which the ell! steps take under minutes.
const maxDetOrder = 12

func prepareDet(t *Task, in *object) error {
	ell := in.integer("ell", 1, maxDetOrder)
	a := in.vector("A", ell*ell)
	if in.err != nil {
		return in.err
	}
	return t.objective(func(a []ad.Var) ad.Var { return minor(a, ell, 1<<ell-1) }, nil, a)
}

// minor returns the determinant of a set of columns of a, which has a row of
// the given width for each, by expansion along the first row.
func minor(a []ad.Var, width int, columns uint) ad.Var {
	if len(a) == width {
		return a[bits.TrailingZeros(columns)]
	}
	var sum ad.Var
	for i, rest := 0, columns; rest != 0; i, rest = i+1, rest&(rest-1) {
		j := bits.TrailingZeros(rest)
		switch term := a[j].Mul(minor(a[width:], width, columns&^(1<<j))); {
		case i == 0:
			sum = term
		case i%2 == 0:
			sum = sum.Add(term)
		default:
			sum = sum.Sub(term)
		}
	}
	return sum
}
