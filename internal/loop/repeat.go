package loop

import "slices"

// A Repeat runs a program of its own, its body, once for each of a number of
// steps. Each of its spans is a port, which says what a buffer of the body is in
// each step. The invariant of the package holds within one run of the body, and
// to the statements round it a Repeat is opaque.
//
// It has at most one state. It writes only temporaries that nothing else writes.
type Repeat struct {
	Spans
	Ports []Port // for each read, and then each write
	Body  *Program

	// Steps is how many steps it takes, or with a Count port, the most.
	Steps    int32
	Backward bool     // the steps are taken from the last to step 0
	Index    BufferID // the cell of the body that holds the number of the step, or NoBuffer
	// If Flags is set, steps go on only while one of those cells of the state is
	// not 0. Once all are, another step would change nothing, so runs that end at
	// different steps can share a Repeat.
	Flags *Pattern

	// Rewind is set if there is a Rewound port.
	Rewind *Rewind

	// Converged is set if its one step stands for the limit of many, which the state
	// has reached already; see repeat_converged.go. Its other ports are Shared.
	Converged bool
}

// A Port joins a span of a Repeat to a buffer of its body.
type Port struct {
	Kind PortKind
	Buf  BufferID // NoBuffer for a Count
}

// A PortKind says what a span is to each step.
type PortKind uint8

// The kinds of ports.
const (
	// Shared is read whole by every step.
	Shared PortKind = iota
	// State, as a read, is what the first step gets. The others get what the step
	// before wrote, and as a write it is what the last wrote.
	State
	// Row has a part for each step. Those of steps that are not taken are written as zeros.
	Row
	// Trail is a Row whose parts for steps that are not taken mean nothing.
	Trail
	// Sum is written as the sum of what the steps add to it.
	Sum
	// Count has the number of steps in every cell. It is written by a Repeat with
	// Flags, and read by those that retrace its steps.
	Count
	// Rewound is read as the first state of another Repeat. Each step gets the
	// state which that one had before the step of the same number.
	Rewound
)

// A Rewind computes the states of a Rewound port from a few snapshots, where
// there is no room for a Trail of them all.
type Rewind struct {
	// Step is the body of the other Repeat. It reads the same buffers, under the
	// same numbers, as the body of the one that it serves.
	Step      *Program
	Next      BufferID // of Step
	Snapshots int32
}

// Read adds a port that r reads, unless it has no cells.
func (r *Repeat) Read(kind PortKind, buf BufferID, span Access) {
	if span.Hi > span.Lo {
		r.Ports = slices.Insert(slices.Clip(r.Ports), len(r.Reads), Port{kind, buf})
		r.Reads = append(slices.Clip(r.Reads), span)
	}
}

// Write adds a port that r writes, unless it has no cells. It returns its span,
// which is a new temporary of p.
func (r *Repeat) Write(p *Program, kind PortKind, buf BufferID) Access {
	n := r.spanLen(Port{kind, buf})
	span := Access{p.NewTemp(n), Run(0, int32(n))}
	r.write(Port{kind, buf}, span)
	return span
}

func (r *Repeat) write(port Port, span Access) {
	if span.Hi > span.Lo {
		r.Ports, r.Writes = append(slices.Clip(r.Ports), port), append(slices.Clip(r.Writes), span)
	}
}

// Stepped reports whether each step has a part of its own.
func (k PortKind) Stepped() bool { return k == Row || k == Trail }

// spanLen returns the least length of a port's span.
func (r *Repeat) spanLen(port Port) int {
	switch {
	case port.Kind == Count:
		return 1
	case port.Kind.Stepped():
		return int(r.Steps) * r.Body.Buffers[port.Buf].Len
	}
	return r.Body.Buffers[port.Buf].Len
}

// FindRead returns the number of the first port of a kind that r reads, or −1.
func (r *Repeat) FindRead(kind PortKind) int {
	return slices.IndexFunc(r.Ports[:len(r.Reads)], func(p Port) bool { return p.Kind == kind })
}

// FindWrite is FindRead for the ports that r writes, which are numbered after those.
func (r *Repeat) FindWrite(kind PortKind) int {
	for i := len(r.Reads); i < len(r.Ports); i++ {
		if r.Ports[i].Kind == kind {
			return i
		}
	}
	return -1
}

// counted reports whether the number of steps is known only at run time.
func (r *Repeat) counted() bool { return r.Flags != nil || r.FindRead(Count) >= 0 }

// usualSteps returns the number of steps for estimates, which is a guess if r may end early.
func (r *Repeat) usualSteps() int32 {
	if r.counted() {
		return min(r.Steps, 16)
	}
	return r.Steps
}

func (r *Repeat) on(cells Spans) Opaque {
	c := *r
	c.Spans = cells
	return &c
}

// edited returns a copy of r, whose body is a clone for p's target.
func (r *Repeat) edited(p *Program) *Repeat {
	c := *r
	c.Body = r.Body.Clone()
	c.Body.Target, c.Body.Dump = p.Target, nil
	return &c
}

// filtered returns r with only some of its ports.
func (r *Repeat) filtered(keep func(i int, span Access) bool) *Repeat {
	c := *r
	c.Spans, c.Ports = Spans{}, nil
	for i, span := range r.all() {
		if !keep(i, span) {
			continue
		} else if i < len(r.Reads) {
			c.Read(r.Ports[i].Kind, r.Ports[i].Buf, span)
		} else {
			c.write(r.Ports[i], span)
		}
	}
	return &c
}

// pruned returns r without the rows and sums that are not wanted, and without
// what only they need.
func (r *Repeat) pruned(p *Program, wanted func(Access) bool) *Repeat {
	c := r.edited(p)
	c = c.filtered(func(i int, span Access) bool {
		port := r.Ports[i]
		if i < len(r.Reads) || port.Kind == State || port.Kind == Count || wanted(span) {
			return true
		}
		c.Body.Buffers[port.Buf].Role = Temp
		return false
	})
	c.Body.prune()
	reads := len(c.Reads)
	c = c.filtered(func(i int, _ Access) bool {
		port := c.Ports[i]
		return i >= reads || port.Kind != Shared && !port.Kind.Stepped() ||
			c.Body.Reads(port.Buf) || r.Rewind != nil && r.Rewind.Step.Reads(port.Buf)
	})
	if len(c.Ports) == len(r.Ports) && slices.Equal(c.Body.Stmts, r.Body.Stmts) {
		return r
	}
	return c
}

// Bodies returns the programs that are nested in s.
func Bodies(s Stmt) []*Program {
	switch s := s.(type) {
	case *Each:
		return Bodies(s.First)
	case *Repeat:
		if s.Rewind != nil {
			return []*Program{s.Body, s.Rewind.Step}
		}
		return []*Program{s.Body}
	}
	return nil
}

// HasRepeat reports whether a statement of p has a body.
func (p *Program) HasRepeat() bool {
	return slices.ContainsFunc(p.Stmts, func(s Stmt) bool { return Bodies(s) != nil })
}
