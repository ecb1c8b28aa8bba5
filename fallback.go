package ad

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/ad/ad/internal/fault"
)

const (
	maxVariants = 4
	// Compiling costs as much as a few hundred eager calls. After the first few
	// times, it must be paid for by so many of those.
	freeRecompilations = 4
	recompilationPrice = 1000
)

// A fallback answers the calls that no variant can, on an eager tape. A path
// that it sees twice is worth compiling.
type fallback struct {
	mu     sync.Mutex // held whenever the user's function runs
	tape   *Tape
	origin *origin // of the first trace
	result []float64
	recent [16]uint64 // paths, in a ring
	calls  int
	budget int // recompilations tried
	broken error
}

func (p *Program) fallBack(q request) (float64, error) {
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
	value, err := p.eager(q, nil)
	if err != nil {
		return 0, err
	}
	p.report.fellBack()
	path := s.tape.r.path
	seen := slices.Contains(s.recent[:min(s.calls, len(s.recent))], path)
	s.recent[s.calls%len(s.recent)] = path
	s.calls++

	if i := slices.IndexFunc(p.variants, func(v *variant) bool { return v.origin.path == path }); i >= 0 {
		p.promote(p.variants[i])
		p.earn(1)
	} else if seen && s.budget < freeRecompilations+s.calls/recompilationPrice {
		if s.broken = p.checkOrigin(q.op); s.broken != nil {
			return 0, s.broken
		}
		s.budget++
		// The call has its answer, so a trace that cannot be compiled is no error.
		if v, err := p.compile(q.op, q.x); err == nil {
			p.promote(v)
			p.credit.Store(maxCredit)
			p.report.recompiled()
		}
	}
	copy(q.dst, s.result)
	return value, nil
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

func (p *Program) slowTape() *recorder {
	if p.slow.tape == nil {
		p.slow.tape = NewTape(WithMaxBytes(p.config.maxBytes))
		p.slow.tape.r.comparable = true
	}
	return p.slow.tape.r
}

// eager answers a request on the tape, with the given versions of data, and
// leaves its derivative in p.slow.result.
func (p *Program) eager(q request, pins []pin) (value float64, err error) {
	defer fault.Catch(&err)
	s, r := &p.slow, p.slowTape()
	result := p.f.record(r, q.op, q.x, pins)
	y := result.scalar(q.op)
	if q.kind == gradientPlan {
		s.result = resize(s.result, len(q.dst))
		r.gradient(q.op, s.result, y)
	}
	return y.v, nil
}

// checkOrigin returns an error if the function no longer gives what it gave
// when it was first traced. Old and new traces would then disagree.
func (p *Program) checkOrigin(op string) error {
	o := p.slow.origin
	r := p.slowTape()
	r.compounds.exact, r.compounds.last = true, nil
	defer func() { r.compounds.exact = false }()
	value, err := p.eager(request{op: op, kind: valuePlan, x: o.x}, o.pins)
	// Not quite exact, since a function may sum in the random order of a map.
	if err == nil && !agree(value, o.value, 1e-12*math.Abs(o.value)) {
		return fault.New(op, ErrChanged, "at the traced point it gave %v and now gives %v; "+
			"what it captures must not change, so pass that as Data", o.value, value)
	}
	return err
}

// checkedCall is call with every replay compared with the tape.
func (p *Program) checkedCall(q request) (float64, error) {
	var pins []pin
	replayed := q
	replayed.dst = make([]float64, len(q.dst))
	value, done, err := p.replay(replayed, &pins)
	if !done {
		return p.fallBack(q)
	} else if err != nil {
		return 0, err
	}

	p.slow.mu.Lock()
	defer p.slow.mu.Unlock()
	if p.variants == nil {
		return 0, errProgramClosed(q.op)
	}
	want, err := p.eager(q, pins)
	if err != nil {
		return 0, err
	}
	tol := p.config.tolerance
	if !agree(value, want, tol*max(1, math.Abs(want))) {
		return 0, fault.New(q.op, ErrChanged, "the replay gives the value %v and the eager tape %v", value, want)
	}
	for i, want := range p.slow.result[:len(q.dst)] {
		if got := replayed.dst[i]; !agree(got, want, tol*max(1, math.Abs(want))) {
			return 0, fault.New(q.op, ErrChanged, "by input %d, the replay gives %v and the eager tape %v", i, got, want)
		}
	}
	copy(q.dst, replayed.dst)
	return value, nil
}

func agree(got, want, tol float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tol && !math.IsInf(want, 0)
}
