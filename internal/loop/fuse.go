package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

const (
	maxFusedBody  = 6000 // by Loop.size
	minFusedBody  = 320
	minRefinedRow = 16 // lanes, on average, in the rows that a loop may be cut into
	maxOpen       = 32 // loops that keep a builder at one time
)

// A fuser merges each loop into an earlier one over the same lanes, if all that
// it reads is complete before that one or is written there by the same lane.
// Such values then stay in registers.
type fuser struct {
	p        *Program
	hosts    []host
	written  history
	read     history
	lastOnce int
	open     []int // the hosts that have a builder, oldest first
}

// A host is a loop that others may join. While they do, it is in a builder.
type host struct {
	loop *Loop
	b    *Builder
	size int
}

func (h *host) state() *Loop {
	if h.b != nil {
		return &h.b.l
	}
	return h.loop
}

// size estimates the machine code of a loop's body.
func (l *Loop) size() int {
	size := len(l.Body)
	for i := range l.Body {
		size += l.Body[i].Cost()
	}
	return size
}

// fuseAll fuses and prunes. A loop joins only the latest of those that it reads,
// so each branch of an expression takes another pass. A long schedule is mostly
// small loops, which would not repay that.
func (p *Program) fuseAll() {
	const maxPasses, maxLoops = 8, 500
	for range maxPasses {
		before := len(p.Loops)
		p.fuse()
		if p.prune(); len(p.Loops) == before || len(p.Loops) > maxLoops {
			return
		}
	}
}

func (p *Program) fuse() {
	f := fuser{p: p, written: make(history, len(p.Buffers)), read: make(history, len(p.Buffers)), lastOnce: -1}
	for _, l := range p.Loops {
		at := f.join(l)
		if at < 0 {
			at = len(f.hosts)
			f.hosts = append(f.hosts, host{loop: l, size: l.size()})
			if l.Form == vm.Once {
				f.lastOnce = at
			}
		}
		for in := range l.Inputs {
			if !in.Uniform() {
				f.read.add(in, at)
			}
		}
		for out := range l.Outputs {
			f.written.add(out, at)
		}
	}
	p.Loops = p.Loops[:0]
	for i := range f.hosts {
		f.hosts[i].close()
		p.Append(f.hosts[i].loop)
	}
}

func (h *host) close() {
	if h.b != nil {
		h.loop, h.b = h.b.Finish(), nil
	}
}

// join merges l into a host if it can, and returns which, or −1.
func (f *fuser) join(l *Loop) int {
	if l.Call != nil || l.Form == vm.Serial {
		return -1
	}
	producer := -1
	for in := range l.Inputs {
		by, _ := f.written.latest(in)
		producer = max(producer, by)
	}
	if l.Form == vm.Once {
		if f.lastOnce >= max(producer, 0) && f.merge(f.lastOnce, l) {
			return f.lastOnce
		}
		return -1
	}
	if producer >= 0 && f.merge(producer, l) {
		return producer
	}
	// A loop that reads the same cells can share the loads and the work on them.
	for in := range l.Inputs {
		if by, _ := f.read.latest(in); by > producer && !in.Uniform() && f.shares(by, in) && f.merge(by, l) {
			return by
		}
	}
	return -1
}

func (f *fuser) shares(at int, a Access) bool {
	h := f.hosts[at].state()
	return slices.ContainsFunc(h.Reads, func(r Access) bool { return r.Buf == a.Buf && r.Lo == a.Lo && r.Hi == a.Hi })
}

// merge adds l to a host, and reports whether it could.
func (f *fuser) merge(at int, l *Loop) bool {
	h, size := f.hosts[at].state(), f.hosts[at].size+l.size()
	// Few lanes do not repay a large kernel, as when time steps fuse into one.
	limit := min(minFusedBody+4*l.Lanes(), maxFusedBody)
	if h.Call != nil || h.Form != l.Form || size > limit {
		return false
	}
	l = l.following(h)
	counts := commonRows(h.Counts, l.Counts)
	if counts == nil {
		return false
	}
	h, l = h.refined(counts), l.refined(counts)
	for in := range l.Inputs {
		if _, ok := h.writerOf(in); !ok {
			return false
		}
	}

	f.hosts[at].size = size
	b := f.builder(at, counts)
	b.rewrite(l.Writes, b.inline(l, func(a Access) graph.Ref {
		i, _ := b.l.writerOf(a)
		if i < 0 {
			return graph.None
		}
		w := b.l.Writes[i]
		if w.Mode == vm.AddTo {
			// Every other update is done, or l could not read the cells yet.
			if _, sole := f.written.latest(a); !sole {
				w.Value = b.Do(prims.Add, b.Load(a), w.Value)
			}
			w.Mode = vm.Store
			b.l.Writes[i] = w
		}
		return w.Value
	}))
	return true
}

// following returns l with its rows in the order in which h writes what they
// read, if there is such an order.
func (l *Loop) following(h *Loop) *Loop {
	if len(l.Counts) != len(h.Counts) || len(l.Counts) == 1 {
		return l
	}
	for _, a := range l.Reads {
		i := slices.IndexFunc(h.Writes, func(w Write) bool {
			return w.Buf == a.Buf && w.Lo == a.Lo && w.Hi == a.Hi && w.Stride == a.Stride && w.injective && w.Offsets != nil
		})
		if i < 0 || !a.injective || a.Offsets == nil || a.equal(h.Writes[i].Access) {
			continue
		}
		rows := make(map[int32]int32, len(a.Offsets))
		for r, first := range a.Offsets {
			rows[first] = int32(r)
		}
		var order []int32
		for _, first := range h.Writes[i].Offsets {
			r, ok := rows[first]
			if !ok {
				return l
			}
			order = append(order, r)
		}
		return l.rows(order)
	}
	return l
}

// writerOf returns the write of l that gives each lane the cell that it has in
// a, or −1 if l writes none of a's cells. It returns false if neither is so.
func (l *Loop) writerOf(a Access) (int, bool) {
	found := -1
	for i, w := range l.Writes {
		if !w.mayOverlap(a) {
			continue
		}
		if found >= 0 || !w.equal(a) || !w.injective || !w.differentiable() {
			return -1, false
		}
		found = i
	}
	return found, true
}

// builder returns the host in a builder with the given rows.
func (f *fuser) builder(at int, counts []int32) *Builder {
	h := &f.hosts[at]
	if h.b != nil && len(h.b.l.Counts) == len(counts) {
		return h.b
	}
	h.close()
	if f.open = append(f.open, at); len(f.open) > maxOpen {
		f.hosts[f.open[0]].close()
		f.open = f.open[1:]
	}
	l := h.loop.refined(counts)
	h.b = f.p.NewBuilder(l.Form, counts)
	h.b.rewrite(l.Writes, h.b.inline(l, nil))
	return h.b
}

// commonRows returns the rows that serve for both a and b, or nil.
func commonRows(a, b []int32) []int32 {
	if len(a) < len(b) {
		a, b = b, a
	}
	if refines(a, b) && (len(a) == len(b) || lanes(a) >= minRefinedRow*len(a)) {
		return a
	}
	return nil
}

// refined returns a loop without carries with its rows cut as given.
func (l *Loop) refined(counts []int32) *Loop {
	if len(counts) == len(l.Counts) {
		return l
	}
	cut := &Loop{Form: l.Form, Counts: counts, Body: l.Body, Reads: slices.Clone(l.Reads), Writes: slices.Clone(l.Writes)}
	for i, a := range l.Reads {
		cut.Reads[i].Pattern = a.refined(l.Counts, counts)
	}
	for i, w := range l.Writes {
		cut.Writes[i].Pattern = w.refined(l.Counts, counts)
	}
	return cut
}
