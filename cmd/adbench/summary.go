package main

import (
	"fmt"
	"io"
	"slices"
)

// A style is a way of writing the problems, with the engines that run it.
type style struct{ name, tape, compiled string }

var styles = []style{{"scalars", "tape", "compiled"}, {"tensors", "tensor-tape", "tensor-compiled"}}

// writeSummary prints the gist of the report in a few lines.
func writeSummary(w io.Writer, rep report) error {
	writeMachine(w, rep)
	rows := [][]string{{"problems", "written in", "compiled", "by hand", "tape"}}
	for _, s := range styles {
		for _, common := range []bool{true, false} {
			if cells := s.means(rep.Results, common); cells != nil {
				rows = append(rows, cells)
			}
		}
	}
	writeSection(w, "Time for value plus gradient ÷ the plain function, as geometric means", "llrrr", rows)
	fmt.Fprintln(w)
	if gain := gainOverGonum(rep.Results); gain > 0 {
		fmt.Fprintf(w, "On the compiled gradients, optim.Minimize is %s times as fast as gonum's L-BFGS.\n", formatRatio(gain))
	}
	writeAgreement(w, rep.Results)
	fmt.Fprintln(w, "For each problem and engine, add -format table.")
	return nil
}

// means returns a line of the summary for the problems in the style s that all its
// engines run, or else for the others. It returns nil if there are none.
func (s style) means(results []row, common bool) []string {
	var problems []string
	for _, r := range results {
		if (r.Engine == s.tape || r.Engine == s.compiled) && r.common == common {
			problems = append(problems, r.Problem)
		}
	}
	if problems = slices.Compact(problems); problems == nil {
		return nil
	}
	cells := []string{problems[0], s.name}
	if more := len(problems) - 1; more > 0 {
		cells[0] += fmt.Sprintf(" and %d more", more)
	}
	for _, engine := range []string{s.compiled, "hand", s.tape} {
		var ratios []float64
		for _, r := range results {
			if r.Engine == engine && slices.Contains(problems, r.Problem) {
				ratios = append(ratios, r.ToPlain)
			}
		}
		cells = append(cells, formatRatio(geomean(ratios)))
	}
	return cells
}

// gainOverGonum averages over the compiled problems that both minimisers finished. It returns 0 if there are none.
func gainOverGonum(results []row) float64 {
	var gains []float64
	for _, r := range results {
		if ours, theirs := r.Minimum, r.GonumMinimum; r.Compile > 0 && ours.converged() && theirs.converged() {
			gains = append(gains, float64(theirs.Time)/float64(ours.Time))
		}
	}
	return geomean(gains)
}

func (m *minimum) converged() bool { return m != nil && m.Status == "converged" }
