package gradbench

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/ad/ad/internal/gradbench/eval"
)

// A Comparison times the library beside other tools.
type Comparison struct {
	eval.Config
	Peers     []*Peer
	Rounds    int           // in each, every tool has a turn
	Turn      time.Duration // roughly how long that is; a turn has at least two runs
	Tolerance float64       // for the outputs, by GradBench's measure
}

// A Measurement is what a tool made of a workload.
type Measurement struct {
	// Fastest is the time of the quickest run, which other load disturbs least.
	// It is zero if the tool lacks the eval.
	Fastest time.Duration
	// Err says why the tool gave no answer, or how its answer differs from ours.
	Err error
}

// A Result holds the measurements of one function on one input.
type Result struct {
	Prepare time.Duration
	Ours    Measurement
	Peers   []Measurement
}

// Ratio returns our time over that of the fastest peer that agrees, or 0 if there is none.
func (r *Result) Ratio() (ratio float64) {
	for _, m := range r.Peers {
		if r.Ours.Err == nil && m.Err == nil && m.Fastest > 0 {
			ratio = max(ratio, float64(r.Ours.Fastest)/float64(m.Fastest))
		}
	}
	return ratio
}

const maxRunsInTurn = 10_000

// Measure runs a function on an input from [eval.Workload.Input]. It fails only
// if a peer breaks the protocol.
func (c *Comparison) Measure(e *eval.Eval, function string, input json.RawMessage) (r Result, err error) {
	defer debug.FreeOSMemory()
	r.Peers = make([]Measurement, len(c.Peers))
	task, err := e.Prepare(function, input, c.Config)
	if err != nil {
		r.Ours.Err = err
		return r, nil
	}
	defer func() { err = errors.Join(err, task.Close()) }()
	r.Prepare = task.SetUp

	var ours json.RawMessage
	// The extra round is the first, which finds how many runs fill a turn.
	for round := range c.Rounds + 1 {
		runs, err := repeat(task, c.runs(r.Ours), 0, maxRunsInTurn)
		if err == nil && round == 0 {
			ours, err = output(task)
		}
		if r.Ours.add(runs, err); err != nil {
			return r, nil
		}
		for i, p := range c.Peers {
			if has, err := p.has(e.Name); err != nil {
				return r, err
			} else if !has || r.Peers[i].Err != nil {
				continue
			}
			a, err := p.evaluate(e.Name, function, input, c.runs(r.Peers[i]))
			if err != nil {
				return r, err
			}
			r.Peers[i].add(a.runs, c.check(&a, ours))
		}
	}
	return r, nil
}

func (c *Comparison) runs(m Measurement) int {
	if m.Fastest == 0 {
		return 1
	}
	return int(min(max(c.Turn/m.Fastest, 2), maxRunsInTurn))
}

func (c *Comparison) check(a *answer, ours json.RawMessage) error {
	switch {
	case !a.succeeded():
		return fmt.Errorf("it failed: %.200s", a.Error)
	case len(a.runs) == 0:
		return errors.New("it gave no timing named evaluate")
	}
	return agree(a.Output, ours, c.Tolerance)
}

func (m *Measurement) add(runs []time.Duration, err error) {
	if m.Err = err; err != nil {
		return
	}
	if fastest := max(slices.Min(runs), 1); m.Fastest == 0 || fastest < m.Fastest {
		m.Fastest = fastest
	}
}
