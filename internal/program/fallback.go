package program

import (
	"math/bits"
	"slices"
	"sync"
)

// Compiling costs as much as dozens of calls on the tape, or more. After the
// first few times, it must be paid for by so many of those.
const (
	freeRecompilations = 4
	recompilationPrice = 1000
)

// A fallback answers the calls that no variant can, on a tape. A path that it
// sees twice is worth compiling.
type fallback struct {
	mu sync.Mutex // held whenever the user's function runs
	evaluation
	origin   *origin    // of the first trace
	recent   [16]uint64 // paths, in a ring
	visits   int        // of calls, those that fail included
	calls    int        // that it has answered
	attempts int        // at recompiling
	changed  error      // from the latest checkOrigin
	// preparing is set while a program that is PreparedOnly may compile.
	preparing bool
}

func (p *Program) fallBack(q *Request) (float64, error) {
	f := &p.fallback
	f.mu.Lock()
	defer f.mu.Unlock()
	// The check costs an evaluation, so it is made ever more rarely.
	f.visits++
	if f.changed != nil || bits.OnesCount(uint(f.visits)) == 1 {
		if f.changed = p.checkOrigin(q.Op); f.changed != nil {
			return 0, f.changed
		}
	}
	if err := p.evaluate(q, nil, nil); err != nil {
		return 0, err
	}
	p.counts.fallbacks.Add(1)
	if f.merged {
		p.merged.Store(true)
	}
	seen := slices.Contains(f.recent[:min(f.calls, len(f.recent))], f.path)
	seen = seen || f.calls > 0 && p.merged.Load() // as its paths need never recur
	f.recent[f.calls%len(f.recent)] = f.path
	f.calls++

	if p.recall(f.path) == nil && seen && !p.PreparedOnly && f.attempts < freeRecompilations+f.calls/recompilationPrice {
		f.attempts++
		// The call has its answer, so a trace that cannot be compiled is no error.
		_, _ = p.recompile(q)
		if f.changed != nil {
			return 0, f.changed
		}
	}
	return f.deliver(q.Y, q.entries(f.pattern)), nil
}

// recall returns the variant for a path, which it makes the likeliest, or nil.
func (p *Program) recall(path uint64) *variant {
	i := slices.IndexFunc(p.variants, func(v *variant) bool { return v.takes(path) })
	if i < 0 {
		return nil
	}
	p.promote(p.variants[i])
	p.earn(int32(len(p.variants))) // enough to try them all, as the next call may take another
	return p.variants[0]
}

// recompile adds a variant for the path of a request.
func (p *Program) recompile(q *Request) (*variant, error) {
	f := &p.fallback
	if f.changed = p.checkOrigin(q.Op); f.changed != nil {
		return nil, f.changed
	}
	v, err := p.trace(Point{q.Op, q.X, q.data.Versions()})
	if err != nil {
		return nil, err
	}
	p.promote(v)
	p.credit.Store(maxCredit)
	p.counts.recompilations.Add(1)
	return v, nil
}
