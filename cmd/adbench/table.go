package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// writeTable prints the whole report for a person to read.
func writeTable(w io.Writer, rep report) error {
	writeMachine(w, rep)
	writeTimes(w, rep.Results)
	first, last := rep.Results[0], rep.Results[len(rep.Results)-1]
	if first.Problem != last.Problem || first.Size != last.Size {
		writeMeans(w, rep.Geomean)
	}
	writeCompilations(w, rep.Results)
	writeMinima(w, rep.Results)
	fmt.Fprintln(w)
	writeAgreement(w, rep.Results)
	return nil
}

func writeMachine(w io.Writer, rep report) {
	fmt.Fprintf(w, "%s %s/%s, %s path", rep.Go, rep.OS, rep.Arch, rep.Path)
	if rep.CPU != "" {
		fmt.Fprintf(w, ", %s", rep.CPU)
	}
	fmt.Fprintln(w)
}

func writeAgreement(w io.Writer, results []row) {
	var worst float64
	for _, r := range results {
		worst = max(worst, r.Disagreement)
	}
	fmt.Fprintf(w, "All engines agree: the largest relative difference is %.1e.\n", worst)
}

// ratioHeadings names the columns of [ratios.cells].
var ratioHeadings = []string{"÷ plain", "÷ hand", "closure ÷", "vector-closure ÷"}

func (r ratios) cells() []string {
	return []string{formatRatio(r.ToPlain), formatRatio(r.ToHand), formatRatio(r.OverClosure), formatRatio(r.OverVector)}
}

func writeTimes(w io.Writer, results []row) {
	rows := [][]string{slices.Concat([]string{"problem", "size", "engine", "time"}, ratioHeadings, []string{"allocs", "memory"})}
	for i, r := range results {
		var problem, size string
		if r.Engine == "plain" {
			problem, size = r.Problem, strconv.Itoa(r.Size)
			if i > 0 {
				rows = append(rows, nil)
			}
		}
		rows = append(rows, slices.Concat([]string{problem, size, r.Engine, formatTime(r.Time)}, r.cells(),
			[]string{strconv.FormatInt(r.Allocs, 10), formatBytes(r.Bytes)}))
	}
	title := fmt.Sprintf("Value plus gradient (plain: value only), median of %d rounds", len(results[0].Samples))
	writeSection(w, title, "lrlrrrrrrr", rows)
}

// writeMeans prints a table for each set of problems that engines are averaged on.
func writeMeans(w io.Writer, means []summary) {
	for len(means) > 0 {
		problems, rows := means[0].Problems, [][]string{append([]string{"geomean"}, ratioHeadings...)}
		for ; len(means) > 0 && slices.Equal(means[0].Problems, problems); means = means[1:] {
			if s := means[0]; s.Engine != "plain" {
				rows = append(rows, append([]string{s.Engine}, s.cells()...))
			}
		}
		writeSection(w, "Over "+strings.Join(problems, ", "), "lrrrr", rows)
	}
}

func writeCompilations(w io.Writer, results []row) {
	rows := [][]string{{"problem", "size", "engine", "back end", "compile time", "calls to break even with tape"}}
	for _, r := range results {
		if r.Compile > 0 {
			calls := missing
			if r.BreakEven > 0 {
				calls = strconv.FormatInt(r.BreakEven, 10)
			}
			rows = append(rows, []string{r.Problem, strconv.Itoa(r.Size), r.Engine, r.Backend, formatTime(float64(r.Compile)), calls})
		}
	}
	writeSection(w, "Compiling", "lrllrr", rows)
}

func writeMinima(w io.Writer, results []row) {
	rows := [][]string{{"problem", "size", "engine", "from", "to", "iterations", "time", "status", "gonum's time", "status"}}
	for _, r := range results {
		if m, gonum := r.Minimum, r.GonumMinimum; m != nil && gonum != nil {
			rows = append(rows, []string{
				r.Problem, strconv.Itoa(r.Size), r.Engine, fmt.Sprintf("%.6g", m.Start), fmt.Sprintf("%.6g", m.Value),
				strconv.Itoa(m.Iterations), formatTime(float64(m.Time)), m.Status, formatTime(float64(gonum.Time)), gonum.Status,
			})
		}
	}
	writeSection(w, "Minimising with L-BFGS: optim.Minimize, and gonum's beside it", "lrlrrrrlrl", rows)
}

// writeSection prints a table under a title, unless it has only its heading row.
func writeSection(w io.Writer, title, align string, rows [][]string) {
	if len(rows) > 1 {
		fmt.Fprintf(w, "\n%s\n\n", title)
		writeColumns(w, align, rows)
	}
}

// writeColumns lines up the cells of rows, to the left or right as the l or r
// for that column in align says.
func writeColumns(w io.Writer, align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	for _, cells := range rows {
		var line strings.Builder
		for i, cell := range cells {
			width := widths[i]
			if align[i] == 'l' {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, cell)
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}
