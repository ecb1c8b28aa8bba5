package ad

import (
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/stackmark"
)

// A region is a user's function that a trace must see as a whole: that of a Branch,
// a loop or any other body. A Branch has no operand by which to know that it is being
// traced, and a comparison has none by which to know its region. So regions mark the
// stack. Each starts as a tentative call, which on a tape is all that it ever is. A
// traced comparison unwinds to the tentative call that it is in, which then starts
// again under a merger.

var (
	// tentativeMark is on a region that has not yet heard of a trace.
	tentativeMark = stackmark.New()
	// rootMark is on a function with a recorder of its own, such as that of a
	// program. The regions outside it are nothing to do with it.
	rootMark = stackmark.New()
)

// An announcement is the panic that tells a tentative call of a trace.
type announcement recorder

// tentatively calls f, and returns nil, or the trace whose announcement has cut it short.
func tentatively(f func()) (r *recorder) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *announcement:
			r = (*recorder)(cause)
			r.noteAnnouncement(-1)
		default:
			panic(cause)
		}
	}()
	tentativeMark.Run(f)
	return nil
}

// announce returns the merger of the innermost region, or nil if there is no region.
// If that is still tentative, it does not return, but tells it of r.
func (r *recorder) announce() *merger {
	for mark := range stackmark.Enclosing {
		if mark == tentativeMark {
			r.noteAnnouncement(1)
			panic((*announcement)(r))
		} else if m := mergers.find(mark); m != nil || mark == rootMark {
			return m
		}
	}
	return nil
}

// noteAnnouncement counts those that are on their way, so that one which a user's
// code has recovered is noticed.
func (r *recorder) noteAnnouncement(change int) {
	if r.isTrace() {
		r.trace.announcing += change
	}
}

// enclosingMerger returns the innermost merger, or nil. It costs one load unless
// some goroutine is in one.
func enclosingMerger() *merger {
	if mergers.open.Load() > 0 {
		for mark := range stackmark.Enclosing {
			if m := mergers.find(mark); m != nil || mark == rootMark {
				return m
			}
		}
	}
	return nil
}

// mergers has every merger that has been made. They are reused, so there are as many
// as have ever been open at once.
var mergers mergerPool

type mergerPool struct {
	open atomic.Int64

	mu     sync.RWMutex
	byMark map[stackmark.Mark]*merger
	idle   []*merger
}

func (p *mergerPool) find(mark stackmark.Mark) *merger {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byMark[mark]
}

func (p *mergerPool) get() *merger {
	p.open.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		m := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return m
	}
	if p.byMark == nil {
		p.byMark = make(map[stackmark.Mark]*merger)
	}
	m := &merger{mark: stackmark.New()}
	p.byMark[m.mark] = m
	return m
}

func (p *mergerPool) put(m *merger) {
	p.open.Add(-1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, m)
}

// base returns a as the tape or trace under any nests knows it.
func base(op string, a Var) Var {
	for a.r.isNest() {
		a = a.r.outerVar(op, a)
	}
	return a
}
