package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ad/ad/internal/gradbench"
	"github.com/ad/ad/internal/gradbench/eval"
)

// A compareTable collects the output of adbench compare.
type compareTable struct {
	engine eval.Engine
	tools  []string // ours first
	rows   [][]string
	logs   []float64 // of the ratios that count in the mean
	notes  []string
	faults []error
}

func newCompareTable(engine eval.Engine, peers []*gradbench.Peer) *compareTable {
	t := &compareTable{engine: engine, tools: []string{string(engine)}}
	for _, p := range peers {
		t.tools = append(t.tools, p.Name)
	}
	t.rows = [][]string{slices.Concat([]string{"eval", "function", "workload", "prepare"}, t.tools, []string{"ratio"})}
	return t
}

func (t *compareTable) note(text string) {
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

func (t *compareTable) add(e *eval.Eval, function, workload string, r *gradbench.Result) {
	row := []string{e.Name, function, workload, formatTime(float64(r.Prepare))}
	for i, m := range append([]gradbench.Measurement{r.Ours}, r.Peers...) {
		cell := missing
		if m.Err != nil {
			cell = "failed"
			t.faults = append(t.faults, fmt.Errorf("%s %s %s, %s: %w", e.Name, function, workload, t.tools[i], m.Err))
		} else if m.Fastest > 0 {
			cell = formatTime(float64(m.Fastest))
		}
		row = append(row, cell)
	}

	ratio, cell := r.Ratio(), missing
	if ratio > 0 {
		cell = strconv.FormatFloat(ratio, 'g', 3, 64)
		if e.Shortcut != "" && t.engine == eval.Compiled {
			cell = "(" + cell + ")"
			t.note(fmt.Sprintf("%s is left out of the mean: %s.", e.Name, e.Shortcut))
		} else {
			t.logs = append(t.logs, math.Log(ratio))
		}
	}
	t.rows = append(t.rows, append(row, cell))
}

// write prints the table, and returns an error for each tool that failed or disagreed.
func (t *compareTable) write(w io.Writer) error {
	var out bytes.Buffer
	writeColumns(&out, "lll"+strings.Repeat("r", len(t.tools)+2), t.rows)
	fmt.Fprintln(&out)
	if len(t.logs) > 0 {
		sum := 0.0
		for _, l := range t.logs {
			sum += l
		}
		fmt.Fprintf(&out, "Geometric mean of %d ratios: %.3g\n", len(t.logs), math.Exp(sum/float64(len(t.logs))))
	}
	for _, note := range t.notes {
		fmt.Fprintln(&out, note)
	}
	_, err := out.WriteTo(w)
	return errors.Join(append(t.faults, err)...)
}
