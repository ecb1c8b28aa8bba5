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
	start    func()
	finished bool
	panicked any      // what a panic carried, which may be anything
	_        [64]byte // so that members poll different cache lines
}

// The states of a member. The caller makes one busy, and its goroutine ends that.
const (
	absent = iota // it has no goroutine
	busy
	idle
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
		// The scheduler keeps the latest goroutine for this processor, and another sleeps before it takes that one.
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
	m.start = func() {
		for polls := t.polls; t.serve(m, i); polls = t.polls {
			if polls {
				runtime.Gosched() // for the caller, if that has just been woken
				m.leaves(idle)
			}
			if m.state.CompareAndSwap(idle, absent) {
				return
			}
		}
	}
	return m
}

// serve runs the task for a member, and reports whether its goroutine may go on.
func (t *Team) serve(m *member, i int) (finished bool) {
	defer func() {
		if m.finished, m.panicked = finished, recover(); finished {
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
