// Package team runs a task on several goroutines and waits for them.
//
// The goroutines last only as long as the task, so an idle team uses no
// processor time and needs no closing. Starting one costs about what waking one would.
package team

import (
	"runtime"
	"sync"
)

// A Team runs one task. It serves one goroutine at a time, and once warm does
// not allocate.
type Team struct {
	task    func(member int)
	members []*member // from 1; the caller is 0
	done    sync.WaitGroup
}

type member struct {
	start    func()
	finished bool
	panicked any // what a panic carried, which may be anything
}

// New returns a team for a task.
func New(task func(member int)) *Team { return &Team{task: task} }

// Run calls the task for members 0 to n−1 at once, and returns when all have
// ended. If one panics or exits its goroutine, then so does the caller, as the
// lowest such member did.
func (t *Team) Run(n int) {
	for len(t.members) < n-1 {
		t.members = append(t.members, t.newMember(len(t.members)+1))
	}
	others := t.members[:n-1]
	t.done.Add(len(others))
	for _, m := range others {
		go m.start()
	}
	t.lead()
	for _, m := range others {
		if m.panicked != nil {
			panic(m.panicked)
		} else if !m.finished {
			runtime.Goexit()
		}
	}
}

func (t *Team) lead() {
	defer t.done.Wait()
	t.task(0)
}

func (t *Team) newMember(i int) *member {
	m := new(member)
	m.start = func() {
		defer t.done.Done()
		defer func() { m.panicked = recover() }()
		m.finished = false
		t.task(i)
		m.finished = true
	}
	return m
}
