package replay

import (
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/lower"
	"github.com/ad/ad/internal/revolve"
)

// A repeater takes the steps of a [loop.Repeat]. Between steps it is in Go, so a
// long loop does not hold up the garbage collector.
type repeater struct {
	*loop.Repeat
	runner *Runner
	region *lower.Region
	// The numbers of some ports, or −1.
	state, next, rewound, countRead, countWritten int
	stepped                                       []steppedPort

	spans    [][]float64 // by port
	ports    [][]float64 // the runner's spaces for them, and then that of the rewind's next state
	index    *float64
	snapshot []float64 // all of them
	schedule revolve.Schedule
}

// A steppedPort has a part for each step.
type steppedPort struct{ port, width int }

// repeat makes one run of an exit that has a region.
func (r *Runner) repeat(exit *lower.Exit, run int32) {
	if r.repeats == nil {
		r.repeats = make([]*repeater, len(r.spaces))
	}
	first := exit.Region.FirstSpace
	if r.repeats[first] == nil {
		r.repeats[first] = newRepeater(r, exit)
	}
	p := r.repeats[first]
	for i := range p.spans {
		p.spans[i] = r.cells(exit.Extent(i, run))
	}
	p.run()
	clear(p.spans) // so that Unbind lets go of everything
	p.index, p.snapshot = nil, nil
}

func newRepeater(runner *Runner, exit *lower.Exit) *repeater {
	r := exit.Stmt.(*loop.Repeat)
	p := &repeater{
		Repeat: r, runner: runner, region: exit.Region,
		state: r.FindRead(loop.State), next: r.FindWrite(loop.State), rewound: r.FindRead(loop.Rewound),
		countRead: r.FindRead(loop.Count), countWritten: r.FindWrite(loop.Count),
		spans: make([][]float64, len(r.Ports)), ports: runner.spaces[exit.Region.FirstSpace:],
	}
	p.ports = p.ports[:len(r.Ports)]
	if r.Rewind != nil {
		p.ports = p.ports[:len(r.Ports)+1]
	}
	for i, port := range r.Ports {
		if port.Kind.Stepped() {
			p.stepped = append(p.stepped, steppedPort{i, r.Body.Buffers[port.Buf].Len})
		}
	}
	return p
}

func (p *repeater) run() {
	steps := int(p.Steps)
	if p.countRead >= 0 {
		steps = int(p.spans[p.countRead][0])
	}
	p.start()
	taken := 0
	for ; taken < steps && p.goesOn(); taken++ {
		step := taken
		if p.Backward {
			step = steps - 1 - taken
		}
		if p.rewound >= 0 {
			p.schedule.Reach(p, step)
		}
		p.take(step, p.region.Body.Steps)
		if p.state >= 0 {
			p.ports[p.state], p.ports[p.next] = p.ports[p.next], p.ports[p.state]
		}
	}
	p.finish(taken)
}

// start points each port at its span. The states go back and forth between the
// span of the last one and spare memory.
func (p *repeater) start() {
	copy(p.ports, p.spans)
	for i := len(p.Reads); i < len(p.Ports); i++ {
		if p.Ports[i].Kind == loop.Sum {
			clear(p.spans[i])
		}
	}
	work := p.runner.spaces[0]
	spare := work[p.region.Spare:]
	take := func(n int) (cells []float64) {
		cells, spare = spare[:n:n], spare[n:]
		return cells
	}
	p.index = &work[p.region.Index]
	if p.state >= 0 {
		p.ports[p.state] = take(len(p.spans[p.state]))
		copy(p.ports[p.state], p.spans[p.state])
	}
	if p.rewound >= 0 {
		n := len(p.spans[p.rewound])
		p.ports[p.rewound], p.ports[len(p.Ports)], p.snapshot = take(n), take(n), take(n*int(p.Rewind.Snapshots))
		copy(p.ports[p.rewound], p.spans[p.rewound])
		p.schedule.Restart(p, int(p.Rewind.Snapshots))
	}
}

func (p *repeater) goesOn() bool {
	if p.Flags == nil {
		return true
	}
	for _, flag := range p.ports[p.state][p.Flags.Lo:p.Flags.Hi] {
		if flag != 0 {
			return true
		}
	}
	return false
}

// take runs a body for one step.
func (p *repeater) take(step int, body []lower.Step) {
	*p.index = float64(step)
	for _, s := range p.stepped {
		p.ports[s.port] = p.spans[s.port][step*s.width:][:s.width]
	}
	first := int(p.region.FirstSpace)
	p.runner.movedSome(first, first+len(p.ports))
	p.runner.run(body)
}

func (p *repeater) finish(taken int) {
	if p.state >= 0 {
		copy(p.spans[p.next], p.ports[p.state])
	}
	for _, s := range p.stepped {
		if s.port >= len(p.Reads) && p.Ports[s.port].Kind == loop.Row {
			clear(p.spans[s.port][taken*s.width:])
		}
	}
	if p.countWritten >= 0 {
		for i := range p.spans[p.countWritten] {
			p.spans[p.countWritten][i] = float64(taken)
		}
	}
}

// Advance implements [revolve.Loop], for the state of the Rewound port.
func (p *repeater) Advance(from, to int) {
	for step := from; step < to; step++ {
		p.take(step, p.region.Rewind.Steps)
		p.ports[p.rewound], p.ports[len(p.Ports)] = p.ports[len(p.Ports)], p.ports[p.rewound]
	}
}

// Save implements [revolve.Loop].
func (p *repeater) Save(slot int) {
	copy(p.snapshot[slot*len(p.ports[p.rewound]):], p.ports[p.rewound])
}

// Restore implements [revolve.Loop].
func (p *repeater) Restore(slot int) {
	copy(p.ports[p.rewound], p.snapshot[slot*len(p.ports[p.rewound]):])
}
