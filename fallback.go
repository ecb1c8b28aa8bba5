package ad

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/sparse"
)

const (
	maxVariants = 4
	// Compiling costs as much as dozens of eager calls, or more. After the first
	// few times, it must be paid for by so many of those.
	freeRecompilations = 4
	recompilationPrice = 1000
)

// A fallback answers the calls that no variant can, on an eager tape. A path
// that it sees twice is worth compiling.
type fallback struct {
	mu sync.Mutex // held whenever the user's function runs
	eager
	origin *origin    // of the first trace
	recent [16]uint64 // paths, in a ring
	calls  int
	budget int // recompilations tried
	broken error
	again  []float64 // the values at the origin
}

func (p *Program) fallBack(q *request) (float64, error) {
	s := &p.slow
	s.mu.Lock()
	defer s.mu.Unlock()
	// Only holders of s.mu change the variants, so they can be read here.
	if p.variants == nil {
		return 0, errProgramClosed(q.op)
	}
	// The check costs an evaluation, so it is made ever more rarely.
	if s.broken != nil || bits.OnesCount(uint(s.calls+1)) == 1 {
		if s.broken = p.checkOrigin(q.op); s.broken != nil {
			return 0, s.broken
		}
	}
	if q.kind.isSparse() {
		return 0, p.fallBackSparse(q)
	}
	if err := p.evaluate(q, nil, nil); err != nil {
		return 0, err
	}
	p.report.fellBack()
	path := s.tape.r.path
	seen := slices.Contains(s.recent[:min(s.calls, len(s.recent))], path)
	s.recent[s.calls%len(s.recent)] = path
	s.calls++

	if p.recall(path) == nil && seen && s.budget < freeRecompilations+s.calls/recompilationPrice {
		s.budget++
		// The call has its answer, so a trace that cannot be compiled is no error.
		if _, _ = p.recompile(q); s.broken != nil {
			return 0, s.broken
		}
	}
	return s.deliver(q, q.dst), nil
}

// fallBackSparse compiles a new path at once, as only a trace has a pattern.
func (p *Program) fallBackSparse(q *request) (err error) {
	s := &p.slow
	if err := p.evaluate(&request{op: q.op, kind: valuePlan, x: q.x}, nil, nil); err != nil {
		return err
	}
	s.calls++
	v, pins := p.recall(s.tape.r.path), s.pins
	if v == nil {
		if v, err = p.recompile(q); err != nil {
			return err
		}
		pins = v.origin.pins
	}
	plan, err := v.plan(q.op, q.kind, p.config)
	if err != nil {
		return err
	}
	if err := p.evaluate(q, pins, plan.matrix); err != nil {
		return err
	}
	p.report.fellBack()
	s.deliver(q, q.entries(plan.matrix))
	return nil
}

// recall returns the variant for a path, now the likeliest, or nil.
func (p *Program) recall(path uint64) *variant {
	i := slices.IndexFunc(p.variants, func(v *variant) bool { return v.origin.path == path })
	if i < 0 {
		return nil
	}
	p.promote(p.variants[i])
	p.earn(1)
	return p.variants[0]
}

// recompile adds a variant for the path of a request.
func (p *Program) recompile(q *request) (*variant, error) {
	if p.slow.broken = p.checkOrigin(q.op); p.slow.broken != nil {
		return nil, p.slow.broken
	}
	v, err := p.compile(q.op, q.x)
	if err != nil {
		return nil, err
	}
	if err := p.checkOutputs(q.op, len(v.origin.values)); err != nil {
		return nil, errors.Join(err, v.close())
	}
	p.promote(v)
	p.credit.Store(maxCredit)
	p.report.recompiled()
	return v, nil
}

// promote puts a variant first, and closes the last if there are too many.
func (p *Program) promote(v *variant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.variants = slices.Insert(slices.DeleteFunc(p.variants, func(w *variant) bool { return w == v }), 0, v)
	if len(p.variants) > maxVariants {
		_ = p.variants[maxVariants].close() // no concern of the call in progress
		p.variants = slices.Delete(p.variants, maxVariants, maxVariants+1)
	}
}

// checkOrigin returns an error if the function no longer gives what it gave
// when it was first traced. Old and new traces would then disagree.
func (p *Program) checkOrigin(op string) (err error) {
	defer fault.Catch(&err)
	s, o, r := &p.slow, p.slow.origin, p.slowTape()
	r.compounds.exact, r.compounds.last = true, nil
	defer func() { r.compounds.exact = false }()
	s.again = unobserved(s.again[:0], op, p.f.record(r, op, o.x, o.pins))
	if len(s.again) != len(o.values) {
		return fault.New(op, ErrChanged, "at the traced point it gave %d results and now gives %d", len(o.values), len(s.again))
	}
	origin := func() Tensor {
		return (&function{tensor: func(x Tensor) Tensor { return x }}).record(r, op, o.x, o.pins)
	}
	if i := firstChanged(o.values, s.again, originTolerance, p.ofTensor(op), origin); i >= 0 {
		return fault.New(op, ErrChanged, "at the traced point it gave %v and now gives %v; "+
			"what it captures must not change, so pass that as Data", o.values[i], s.again[i])
	}
	return nil
}

const originTolerance = 1e-12

// checkedCall is call with every replay compared with the tape.
func (p *Program) checkedCall(q *request) (float64, error) {
	var pins []pin
	replayed := &request{op: q.op, kind: q.kind, x: q.x, seed: q.seed, y: make([]float64, len(q.y)), dst: make([]float64, len(q.dst))}
	if q.sparse != nil {
		replayed.sparse = new(Sparse)
	}
	value, done, err := p.replay(replayed, &pins)
	if !done {
		return p.fallBack(q)
	} else if err != nil {
		return 0, err
	}

	s := &p.slow
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.variants == nil {
		return 0, errProgramClosed(q.op)
	}
	values, got := replayed.y, replayed.dst
	if q.kind <= gradientPlan && p.outputs == 1 {
		values = []float64{value}
	}
	var m *sparse.Batches
	if q.sparse != nil {
		got, m = replayed.sparse.Values, replayed.sparse.source
	}
	if err := p.evaluate(q, pins, m); err != nil {
		return 0, err
	}
	if i := p.disagreement(values, s.values); i >= 0 {
		return 0, fault.New(q.op, ErrChanged, "the replay gives the value %v and the eager tape %v", values[i], s.values[i])
	}
	if i := p.disagreement(got, s.result); i >= 0 {
		by := "in element"
		if q.kind == gradientPlan {
			by = "by input"
		}
		return 0, fault.New(q.op, ErrChanged, "%s %d, the replay gives %v and the eager tape %v", by, i, got[i], s.result[i])
	}
	copy(q.y, values)
	copy(q.entries(m), got)
	return value, nil
}

// disagreement returns the first place where a replay is too far from the tape, or −1.
func (p *Program) disagreement(got, want []float64) int {
	for i := range got {
		if !agree(got[i], want[i], p.config.tolerance*max(1, math.Abs(want[i]))) {
			return i
		}
	}
	return -1
}

func agree(got, want, tol float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tol && !math.IsInf(want, 0)
}
