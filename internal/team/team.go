// Package team runs a task on several goroutines and waits for them.
//
// Waking a processor takes as long as a small task, so a goroutine that has done
// its part looks out for the next for a moment. Then it ends: an idle team uses no
// processor time and needs no closing.
package team

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Team runs one task. It serves one goroutine at a time, and once warm does
// not allocate.
type Team struct {
	task    func(member int)
	members []*member // from 1; the caller is 0
	done    sync.WaitGroup
	polls   bool // every member can have a processor, so one that waits keeps none from another
}

type member struct {
	state    atomic.Int32
	start    func() // made once, as a go statement with arguments allocates
	finished bool
	panicked any      // what a panic carried, which may be anything
	_        [64]byte // so that members poll different cache lines
}

// The states of a member. Only Run makes one busy, and only its goroutine makes it
// anything else.
const (
	absent = iota // it has no goroutine
	busy          // its goroutine is to run the task
	idle          // its goroutine looks out for the next run
)

// New returns a team for a task.
func New(task func(member int)) *Team { return &Team{task: task} }

// Run calls the task for members 0 to n−1 at once, and returns when all have
// ended. If one panics or exits its goroutine, then so does the caller, as the
// lowest such member did.
func (t *Team) Run(n int) {
	for len(t.members) < n-1 {
		t.members = append(t.members, t.newMember(len(t.members)+1))
	}
	others, started := t.members[:n-1], false
	t.polls = n > 1 && n <= runtime.GOMAXPROCS(0)
	t.done.Add(len(others))
	for _, m := range others {
		if m.state.Swap(busy) == absent {
			go m.start()
			started = true
		}
	}
	if started && t.polls {
		// Go's scheduler reserves the newest goroutine for this processor, and another
		// processor sleeps before it steals that one. So let an empty one be the newest.
		go func() {}()
	}
	t.lead(others)
	for _, m := range others {
		if m.panicked != nil {
			panic(m.panicked)
		} else if !m.finished {
			runtime.Goexit()
		}
	}
}

// lead runs member 0 and waits for the others, even if the task panics. It polls
// before it blocks, so that it need not be woken.
func (t *Team) lead(others []*member) {
	defer t.done.Wait()
	t.task(0)
	for _, m := range others {
		if !t.polls || !m.leaves(busy) {
			return
		}
	}
}

func (t *Team) newMember(i int) *member {
	m := new(member)
	m.start = func() { t.work(m, i) }
	return m
}

// work is the goroutine of a member. It ends once it is idle and no run has come.
func (t *Team) work(m *member, i int) {
	for {
		polls := t.polls // which the next Run may change as soon as serve is done
		if !t.serve(m, i) {
			return
		}
		if polls {
			runtime.Gosched() // the caller may have been woken onto this processor
			m.leaves(idle)
		}
		if m.state.CompareAndSwap(idle, absent) {
			return
		}
	}
}

// serve runs the task for a member, and reports whether its goroutine may go on.
func (t *Team) serve(m *member, i int) (finished bool) {
	defer func() {
		m.finished, m.panicked = finished, recover()
		if finished {
			m.state.Store(idle)
		} else {
			m.state.Store(absent)
		}
		t.done.Done()
	}()
	t.task(i)
	return true
}

// leaves waits a moment for m to leave a state, and reports whether it did.
func (m *member) leaves(state int32) bool {
	const (
		moment   = 100 * time.Microsecond // about twice what a wake takes
		maxPolls = 1 << 14                // for a fake clock, which stands still
	)
	start := time.Now()
	for polls := 0; m.state.Load() == state; polls++ {
		if polls == maxPolls || time.Since(start) > moment {
			return false
		}
	}
	return true
}
