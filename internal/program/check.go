package program

import (
	"math"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/tolerance"
)

// originTolerance is relative to a result and the terms that it is computed from.
const originTolerance = 1e-12

// checkOrigin returns an error if the function does not give what it gave when
// it was first traced. Old and new traces would then disagree.
func (p *Program) checkOrigin(op string) (err error) {
	defer fault.Catch(&err)
	if was, now, changed := p.rerun(op, p.fallback.origin); changed {
		return fault.New(op, fault.ErrChanged, "at the traced point it gave %v and now gives %v; "+
			"what it captures must not change, so pass that as Data", was, now)
	}
	return nil
}

// checkMerged panics unless a trace with merged paths has given what an ordinary run does.
func (p *Program) checkMerged(op string, o *origin) {
	if merged, plain, changed := p.rerun(op, o); changed {
		panic(fault.New(op, fault.ErrTrace, "it gives %v when its paths are merged and %v when it is run; the function of a Branch, "+
			"a loop or a map must change nothing outside itself, so make what changes a result or part of the state", merged, plain))
	}
}

// rerun runs the function at an origin, and returns the first result that has changed.
func (p *Program) rerun(op string, o *origin) (was, now float64, changed bool) {
	at := Point{op, o.x, o.Data}
	var values []float64
	p.onTape(func() { values = p.function.Rerun(at) })
	if len(values) != len(o.Values) {
		panic(fault.New(op, fault.ErrChanged, "at the traced point it gave %d results and now gives %d", len(o.Values), len(values)))
	}
	i := tolerance.FirstChanged(o.Values, values, originTolerance, func(sizes []float64) { p.function.MeasureTerms(at, sizes) })
	if i < 0 {
		return 0, 0, false
	}
	return o.Values[i], values[i], true
}

// A trialMatrix holds the sparse result of a replay until it has been checked.
type trialMatrix struct {
	pattern *sparse.Pattern
	entries []float64
}

func (t *trialMatrix) Adopt(p *sparse.Pattern) []float64 {
	t.pattern, t.entries = p, make([]float64, len(p.Index))
	return t.entries
}

// checkedCall is Call with every replay compared with the tape.
func (p *Program) checkedCall(q *Request) (float64, error) {
	var seen []data.Version
	var matrix trialMatrix
	trial := *q
	trial.Y, trial.Dst = make([]float64, len(q.Y)), make([]float64, len(q.Dst))
	if q.Sparse != nil {
		trial.Sparse = &matrix
	}
	value, done, err := p.replay(&trial, &seen)
	if !done {
		return p.fallBack(q)
	} else if err != nil {
		return 0, err
	}
	values, derivatives := trial.Y, trial.Dst
	if q.Kind <= Gradient && p.Outputs == 1 {
		values = []float64{value}
	}
	if q.Sparse != nil {
		derivatives = matrix.entries
	}
	if err := p.compareWithTape(q, seen, matrix.pattern, values, derivatives); err != nil {
		return 0, err
	}
	copy(q.Y, values)
	copy(q.entries(matrix.pattern), derivatives)
	return value, nil
}

// compareWithTape returns an error unless the tape gives the answer that a replay has.
func (p *Program) compareWithTape(q *Request, seen []data.Version, pattern *sparse.Pattern, values, derivatives []float64) error {
	f := &p.fallback
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := p.evaluate(q, seen, pattern); err != nil {
		return err
	}
	if i := p.disagreement(values, f.values); i >= 0 {
		return fault.New(q.Op, fault.ErrChanged, "the replay gives the value %v and the eager tape %v", values[i], f.values[i])
	}
	if i := p.disagreement(derivatives, f.derivatives); i >= 0 {
		by := "in element"
		if q.Kind == Gradient {
			by = "by input"
		}
		return fault.New(q.Op, fault.ErrChanged, "%s %d, the replay gives %v and the eager tape %v", by, i, derivatives[i], f.derivatives[i])
	}
	return nil
}

// disagreement returns the first place where a replay is too far from the tape, or −1.
func (p *Program) disagreement(got, want []float64) int {
	for i := range got {
		if !tolerance.Agree(got[i], want[i], p.Tolerance*max(1, math.Abs(want[i]))) {
			return i
		}
	}
	return -1
}
