package main

import (
	"encoding/json"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"gonum.org/v1/gonum/stat"

	"github.com/ad/ad/bench"
	"github.com/ad/ad/internal/cpu"
)

// A report is what every format prints. Its JSON form may gain fields but never
// loses or changes one. A figure that does not apply is left out.
type report struct {
	Go      string    `json:"go"`
	OS      string    `json:"os"`
	Arch    string    `json:"arch"`
	CPU     string    `json:"cpu,omitzero"`
	Path    string    `json:"cpu_path"`
	Results []row     `json:"results"`
	Geomean []summary `json:"geomean"`
}

// A row is one engine on one problem at one size.
type row struct {
	Problem string  `json:"problem"`
	Size    int     `json:"size"`
	Inputs  int     `json:"inputs"`
	Engine  string  `json:"engine"`
	Time    float64 `json:"ns_per_call"`
	ratios
	Allocs       int64     `json:"allocs_per_call"`
	AllocBytes   int64     `json:"alloc_bytes_per_call"`
	Bytes        int64     `json:"memory_bytes,omitzero"`
	Compile      int64     `json:"compile_ns,omitzero"`
	Backend      string    `json:"backend,omitzero"`
	BreakEven    int64     `json:"break_even_calls,omitzero"` // against the tape of its kind; zero if never, or if that did not run
	Disagreement float64   `json:"disagreement"`
	Calls        int       `json:"calls_per_round"`
	Samples      []float64 `json:"ns_per_call_by_round"`
	Minimum      *minimum  `json:"minimum,omitzero"` // by optim.Minimize
	GonumMinimum *minimum  `json:"gonum_minimum,omitzero"`

	common bool // as in bench.Result
}

type ratios struct {
	ToPlain     float64 `json:"ratio_to_plain"`
	OverClosure float64 `json:"speedup_over_closure,omitzero"`
	ToHand      float64 `json:"ratio_to_hand,omitzero"`
	OverVector  float64 `json:"speedup_over_vector_closure,omitzero"` // for the tensor engines
}

type minimum struct {
	Start       float64 `json:"start"`
	Value       float64 `json:"value"`
	Iterations  int     `json:"iterations"`
	Evaluations int     `json:"evaluations"`
	Time        int64   `json:"ns"`
	Status      string  `json:"status"`
}

// A summary holds the geometric means of an engine's ratios, on the problems
// that every engine of its kind runs.
type summary struct {
	Engine   string   `json:"engine"`
	Problems []string `json:"problems"`
	ratios
}

func newReport(results []bench.Result) report {
	rep := report{Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, Path: cpu.Path()}
	for _, r := range results {
		rep.Results = append(rep.Results, newRow(r, results))
	}
	for _, engine := range bench.Engines() {
		var rows []row
		for _, r := range rep.Results {
			if r.Engine == engine && r.common {
				rows = append(rows, r)
			}
		}
		if len(rows) > 0 {
			rep.Geomean = append(rep.Geomean, summarize(rows))
		}
	}
	return rep
}

// summarize averages some rows of one engine.
func summarize(rows []row) summary {
	var problems []string
	var toPlain, overClosure, toHand, overVector []float64
	for _, r := range rows {
		problems = append(problems, r.Problem)
		toPlain, overClosure = append(toPlain, r.ToPlain), append(overClosure, r.OverClosure)
		toHand, overVector = append(toHand, r.ToHand), append(overVector, r.OverVector)
	}
	return summary{rows[0].Engine, slices.Compact(problems),
		ratios{geomean(toPlain), geomean(overClosure), geomean(toHand), geomean(overVector)}}
}

func newRow(r bench.Result, all []bench.Result) row {
	// timeOf returns another engine's time on the same work, or zero if it did not run.
	timeOf := func(engine string) float64 {
		for _, other := range all {
			if other.Engine == engine && other.Problem == r.Problem && other.Size == r.Size {
				return other.Nanoseconds()
			}
		}
		return 0
	}
	out := row{
		Problem: r.Problem, Size: r.Size, Inputs: r.Inputs, Engine: r.Engine,
		Time: r.Nanoseconds(), Calls: r.Calls, Samples: r.Samples,
		Allocs: r.Allocs, AllocBytes: r.AllocBytes, Bytes: r.Bytes,
		Compile: r.Compile.Nanoseconds(), Backend: r.Backend, Disagreement: r.Disagreement, common: r.Common,
	}
	out.ToPlain = out.Time / timeOf("plain")
	if r.Engine != "plain" {
		out.OverClosure = timeOf("closure") / out.Time
		if hand := timeOf("hand"); hand > 0 {
			out.ToHand = out.Time / hand
		}
	}
	tape := "tape"
	if strings.HasPrefix(r.Engine, "tensor-") {
		tape, out.OverVector = "tensor-tape", timeOf("vector-closure")/out.Time
	}
	if saved := timeOf(tape) - out.Time; saved > 0 {
		out.BreakEven = int64(math.Ceil(float64(out.Compile) / saved))
	}
	out.Minimum, out.GonumMinimum = newMinimum(r.Minimum), newMinimum(r.GonumMinimum)
	return out
}

func newMinimum(m *bench.Minimum) *minimum {
	if m == nil {
		return nil
	}
	return &minimum{m.Start, m.Value, m.Iterations, m.Evaluations, m.Time.Nanoseconds(), m.Status}
}

// geomean returns zero if there are no ratios, or any is missing.
func geomean(ratios []float64) float64 {
	if len(ratios) == 0 || slices.Contains(ratios, 0) {
		return 0
	}
	return stat.GeometricMean(ratios, nil)
}

func writeJSON(w io.Writer, rep report) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(rep)
}
