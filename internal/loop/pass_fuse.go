package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// fuse merges each loop into an earlier one over the same lanes, if all that it
// reads is complete before that one or is written there by the same lane. Such
// values then stay in registers.
//
// A loop joins only the latest of those that it reads, so each branch of an
// expression takes another round. A long program is mostly small loops, which
// would not repay that.
func (p *Program) fuse() {
	const maxRounds = 8
	for range maxRounds {
		before := len(p.Stmts)
		p.fuseRound()
		p.prune()
		if len(p.Stmts) == before || len(p.Stmts) > p.For().MaxStmtsToFuseAgain {
			return
		}
	}
}

// A fuser makes one round.
type fuser struct {
	p             *Program
	hosts         []host
	written, read history // by host
	lastOnce      int     // the latest host that is straight-line code
	open          []int   // the hosts that have a builder, oldest first
}

// A host is a statement that loops may join, if it is a loop itself. While they
// do, it is in a builder.
type host struct {
	stmt Stmt
	b    *Builder
	work int
}

// loop returns the host as it stands, perhaps without its body, or nil if it is not a loop.
func (h *host) loop() *Loop {
	if h.b != nil {
		return &h.b.l
	}
	l, _ := h.stmt.(*Loop)
	return l
}

func (p *Program) fuseRound() {
	f := fuser{p: p, written: p.newHistory(), read: p.newHistory(), lastOnce: -1}
	for _, s := range p.Stmts {
		at, h := -1, host{stmt: s}
		if l := h.loop(); l != nil {
			at, h.work = f.join(l), l.work()
		}
		if at < 0 {
			at = len(f.hosts)
			f.hosts = append(f.hosts, h)
			if loopOf(s, Once) != nil {
				f.lastOnce = at
			}
		}
		for in := range Inputs(s) {
			if !in.Uniform() {
				f.read.add(in, at)
			}
		}
		for out := range Outputs(s) {
			f.written.add(out, at)
		}
	}
	p.Stmts = p.Stmts[:0]
	for i := range f.hosts {
		f.hosts[i].close()
		p.Append(f.hosts[i].stmt)
	}
}

func (h *host) close() {
	if h.b != nil {
		h.stmt, h.b = h.b.Finish(), nil
	}
}

// join merges l into a host if it can, and returns which, or −1.
func (f *fuser) join(l *Loop) int {
	if l.Form == Serial {
		return -1
	}
	producer := -1
	for in := range Inputs(l) {
		producer = max(producer, f.written.latest(in))
	}
	if l.Form == Once {
		if f.lastOnce >= max(producer, 0) && f.merge(f.lastOnce, l) {
			return f.lastOnce
		}
		return -1
	}
	if producer >= 0 && f.merge(producer, l) {
		return producer
	}
	// A loop that reads the same cells can share the loads and the work on them.
	for in := range Inputs(l) {
		if by := f.read.latest(in); by > producer && !in.Uniform() && f.shares(by, in) && f.merge(by, l) {
			return by
		}
	}
	return -1
}

// shares reports whether a host is a loop that reads the same range of cells as a.
func (f *fuser) shares(at int, a Access) bool {
	h := f.hosts[at].loop()
	return h != nil && slices.ContainsFunc(h.Reads, func(r Access) bool { return r.Buf == a.Buf && r.Lo == a.Lo && r.Hi == a.Hi })
}

// merge adds l to a host, and reports whether it could.
func (f *fuser) merge(at int, l *Loop) bool {
	h, work, t := f.hosts[at].loop(), f.hosts[at].work+l.work(), f.p.For()
	// Few lanes do not repay a large kernel, as when time steps fuse into one.
	limit := min(t.MinFusedWork+4*l.Lanes(), t.MaxFusedWork)
	if l.Form == Once && len(f.p.Stmts) <= t.MaxSmallProgram {
		limit = 8 * t.MaxUnrolledWork // with its adjoint, and counting its nodes
	}
	if h == nil || h.Form != l.Form || work > limit {
		return false
	}
	l = l.following(h)
	counts := commonRows(h.Counts, l.Counts, t.MinRefinedRow)
	if counts == nil {
		return false
	}
	h, l = h.refined(counts), l.refined(counts)
	for in := range Inputs(l) {
		if _, ok := h.writerOf(in); !ok {
			return false
		}
	}

	f.hosts[at].work = work
	b := f.builder(at, counts)
	b.rewrite(l.Writes, b.inline(l, func(a Access) graph.Ref {
		i, _ := b.l.writerOf(a)
		if i < 0 {
			return graph.None
		}
		w := b.l.Writes[i]
		if w.Mode == AddTo {
			// Every other update is done, or l could not read the cells yet.
			if !f.written.only(a, at) {
				w.Value = b.Do(prims.Add, b.Load(a), w.Value)
			}
			w.Mode = Store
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
	f.open = append(f.open, at)
	if len(f.open) > f.p.For().MaxOpenLoops {
		f.hosts[f.open[0]].close()
		f.open = f.open[1:]
	}
	l := h.loop().refined(counts)
	h.b = f.p.NewBuilder(l.Form, counts)
	h.b.rewrite(l.Writes, h.b.inline(l, nil))
	return h.b
}

// commonRows returns the rows that serve for both a and b, or nil if there are
// none that average minRow lanes.
func commonRows(a, b []int32, minRow int) []int32 {
	if len(a) < len(b) {
		a, b = b, a
	}
	if refines(a, b) && (len(a) == len(b) || lanes(a) >= minRow*len(a)) {
		return a
	}
	return nil
}
