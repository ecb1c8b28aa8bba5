package reroll

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

const maxCandidates = 128 // periods to try at one position

// A scalarRun collects the trees that are in no vector loop, until something
// needs one of their results.
type scalarRun struct {
	trees        []treeID
	values, sums loop.BufferID       // for the results of trees, and of joins
	joins        map[treeID]struct{} // those with a term in the run

	// By tree, once the run is closed.
	position []int32 // in trees
	inside   []int32 // uses that need no memory
}

func (r *scalarRun) reset() {
	r.trees, r.values, r.sums, r.joins = r.trees[:0], loop.NoBuffer, loop.NoBuffer, nil
}

func (s *scheduler) addScalar(id treeID) {
	r := &s.scalars
	// A join is in memory, so it cannot be read by the code that writes it.
	if slices.ContainsFunc(s.operands(id), s.isOpenJoin) {
		s.closeScalars()
	}
	if len(r.trees) == 0 {
		r.values = s.p.NewTemp(0)
	}
	r.trees = append(r.trees, id)
	join := s.trees[id].join
	if join == noTree {
		s.places[id].buf = r.values
		return
	}
	if r.joins == nil {
		r.joins, r.sums = make(map[treeID]struct{}), s.p.NewTemp(0)
	}
	r.joins[join] = struct{}{}
	if mode := s.templates[s.trees[id].template].mode; neutral(mode) != 0 && s.places[join].buf == loop.NoBuffer {
		s.placeJoin(join, s.p.NewBuffer(loop.Buffer{Fill: neutral(mode)}))
	}
	s.placeJoin(join, r.sums)
}

func (s *scheduler) isOpenJoin(leaf graph.Ref) bool {
	if s.scalars.joins == nil {
		return false
	}
	_, open := s.scalars.joins[s.producer(leaf)]
	return open
}

// inRun returns the tree of the run that gives a leaf its value, or noTree.
func (s *scheduler) inRun(leaf graph.Ref) treeID {
	if id := s.producer(leaf); id != noTree && s.places[id].buf == s.scalars.values {
		return id
	}
	return noTree
}

// awaitsScalars reports whether a tree needs a result of the run.
func (s *scheduler) awaitsScalars(id treeID) bool {
	return len(s.scalars.trees) > 0 && slices.ContainsFunc(s.operands(id), func(leaf graph.Ref) bool {
		return s.inRun(leaf) != noTree || s.isOpenJoin(leaf)
	})
}

// positionOf returns the position in the closed run of a leaf's tree, or −1.
func (s *scheduler) positionOf(leaf graph.Ref) int {
	if id := s.inRun(leaf); id != noTree {
		return int(s.scalars.position[id])
	}
	return -1
}

// closeScalars emits the run, in the order that it was traced.
func (s *scheduler) closeScalars() {
	r := &s.scalars
	if len(r.trees) == 0 {
		return
	}
	if r.position == nil {
		r.position, r.inside = make([]int32, len(s.trees)), make([]int32, len(s.trees))
	}
	slices.SortFunc(r.trees, func(a, b treeID) int { return cmp.Or(int(s.trees[a].root-s.trees[b].root), int(a-b)) })
	for i, id := range r.trees {
		r.position[id] = int32(i)
	}
	straight, size, skip, wait := 0, 0, 0, 0 // straight-line code is pending from straight
	for at := 0; at < len(r.trees); {
		period, repeats := 0, 0
		wait--
		if wait < 0 {
			period, repeats = s.findPeriod(at)
			// In irregular code, look less and less often.
			skip = min(skip+1, 32)
			wait = skip
		}
		if repeats == 0 && size < s.to.MaxStraight {
			size += s.size(r.trees[at])
			at++
			continue
		}
		s.emitSegment(straight, at-straight, 1)
		if repeats > 0 {
			s.emitSegment(at, period, repeats)
			at, skip, wait = at+period*repeats, 0, 0
		}
		straight, size = at, 0
	}
	s.emitSegment(straight, len(r.trees)-straight, 1)
	r.reset()
}

func (s *scheduler) size(id treeID) int { return len(s.templates[s.trees[id].template].nodes) }

// findPeriod returns the repetition that covers most of the run from start, or zeros.
func (s *scheduler) findPeriod(start int) (period, repeats int) {
	trees := s.scalars.trees[start:]
	size, candidates := 0, 0
	for p := 1; p*s.to.MinRepeats <= len(trees) && size < s.to.MaxPeriod && candidates < maxCandidates; p++ {
		size += s.size(trees[p-1])
		if s.trees[trees[p]].template != s.trees[trees[0]].template || s.trees[trees[2*p-1]].template != s.trees[trees[p-1]].template ||
			repeats > 0 && p%period == 0 && p <= period*repeats {
			continue
		}
		candidates++
		n := 1
		for (n+1)*p <= len(trees) && s.repeatsAfter(start, start+(n-1)*p, p) {
			n++
		}
		if n >= s.to.MinRepeats && n*size >= s.to.MinSerialNodes && n*p > period*repeats {
			period, repeats = p, n
			if n*p+s.to.MaxPeriod > len(trees) && 2*n*p > len(trees) || n*size > s.to.MinRepeats*s.to.MaxPeriod {
				break
			}
		}
	}
	return period, repeats
}

// repeatsAfter reports whether the period trees from at, in a loop that began
// at start, are followed by as many of the same templates that are wired alike.
func (s *scheduler) repeatsAfter(start, at, period int) bool {
	trees := s.scalars.trees
	for k := at; k < at+period; k++ {
		x, y := &s.trees[trees[k]], &s.trees[trees[k+period]]
		if x.template != y.template || (x.join == noTree) != (y.join == noTree) ||
			x.join != noTree && s.places[x.join].buf != s.places[y.join].buf {
			return false
		}
		theirs := s.operands(trees[k+period])
		for slot, a := range s.operands(trees[k]) {
			if s.templates[x.template].slots[slot] == graph.Const {
				continue
			}
			// What the loop itself computes must be at a constant distance.
			i, j := s.positionOf(a), s.positionOf(theirs[slot])
			if s.locate(a).buf != s.locate(theirs[slot]).buf || (i >= start || j >= at+period) && j-i != period {
				return false
			}
		}
	}
	return true
}

// A segment is a part of the run that becomes one loop.
type segment struct {
	*scheduler
	start, period, repeats int
}

// tree returns tree k of an iteration.
func (g *segment) tree(iteration, k int) treeID {
	return g.scalars.trees[g.start+iteration*g.period+k]
}

func (g *segment) leaf(iteration, k int, slot int32) graph.Ref {
	return g.operands(g.tree(iteration, k))[slot]
}

// wire returns which tree of the body gives an operand its value, and from how
// many iterations before, 0 or 1. It returns −1 if the operand is in memory.
func (g *segment) wire(k int, slot int32) (source, lag int) {
	if i := g.positionOf(g.leaf(0, k, slot)) - g.start; i >= 0 {
		return i, 0
	}
	if g.repeats > 1 {
		if i := g.positionOf(g.leaf(1, k, slot)) - g.start; i >= 0 {
			return i, 1
		}
	}
	return -1, 0
}

// emitSegment appends a serial loop, or straight-line code if repeats is 1.
func (s *scheduler) emitSegment(start, period, repeats int) {
	if period == 0 {
		return
	}
	g := segment{s, start, period, repeats}
	form, counts := loop.Serial, []int32{int32(repeats)}
	if repeats == 1 {
		form = loop.Once
	}
	stored := g.place()
	b := s.p.NewBuilder(form, counts)

	type carry struct {
		source int
		init   graph.Ref
	}
	var carries []carry
	var carried []graph.Ref
	values := make([]graph.Ref, period)
	for k := range values {
		first := &s.trees[g.tree(0, k)]
		template := &s.templates[first.template]
		values[k] = template.build(b, func(slot int32) graph.Ref {
			if template.slots[slot] == graph.Const {
				return s.constants.load(b, counts, func(i int) float64 { return s.t.At(g.leaf(i, k, slot)).Value() })
			}
			source, lag := g.wire(k, slot)
			if source < 0 {
				return b.Load(g.access(counts, func(i int) place { return s.locate(g.leaf(i, k, slot)) }))
			} else if lag == 0 {
				return values[source]
			}
			c := carry{source, g.leaf(0, k, slot)}
			if i := slices.Index(carries, c); i >= 0 {
				return carried[i]
			}
			carries, carried = append(carries, c), append(carried, b.Carry(cellAt(s.locate(c.init))))
			return carried[len(carried)-1]
		}, func(slot int32) loop.Access { return s.array(g.leaf(0, k, slot), counts) })

		if first.join != noTree {
			b.Write(g.access(counts, func(i int) place {
				term := &s.trees[g.tree(i, k)]
				return place{s.places[term.join].buf, s.places[term.join].cell + term.cell}
			}), template.mode, values[k])
		} else if stored[k] == always {
			b.Write(g.access(counts, func(i int) place { return s.places[g.tree(i, k)] }), loop.Store, values[k])
		}
	}
	for i, c := range carries {
		var final loop.Access
		if stored[c.source] == atTheEnd {
			final, stored[c.source] = cellAt(s.places[g.tree(repeats-1, c.source)]), never
		}
		b.SetNext(carried[i], values[c.source], final)
	}
	s.p.Append(b.Finish())
}

// storage says when a tree of a loop body stores its value.
type storage uint8

const (
	never storage = iota
	atTheEnd
	always
)

// place gives cells to the trees whose values do not all stay in registers.
func (g *segment) place() []storage {
	inside, isCarried := g.scalars.inside, make([]bool, g.period)
	for k := range g.period {
		for slot := range g.operands(g.tree(0, k)) {
			if source, lag := g.wire(k, int32(slot)); source >= 0 {
				isCarried[source] = isCarried[source] || lag > 0
				for i := range g.repeats - lag {
					inside[g.tree(i, source)]++
				}
			}
		}
	}
	stored := make([]storage, g.period)
	for k := range stored {
		first := 0
		for first < g.repeats && int(inside[g.tree(first, k)]) == len(g.usersOf(g.tree(first, k))) {
			first++
		}
		switch {
		case first == g.repeats:
		case first == g.repeats-1 && isCarried[k]:
			stored[k] = atTheEnd
		default:
			stored[k], first = always, 0
		}
		for i := first; i < g.repeats; i++ {
			g.places[g.tree(i, k)] = g.allocate(g.scalars.values, 1)
		}
	}
	return stored
}

// access returns the cells that at gives for the iterations, all in one buffer.
func (g *segment) access(counts []int32, at func(iteration int) place) loop.Access {
	first := at(0)
	if g.repeats == 1 {
		return cellAt(first)
	}
	stride := at(1).cell - first.cell
	for i := 2; i < g.repeats; i++ {
		if at(i).cell != first.cell+int32(i)*stride {
			cells := make([]int32, g.repeats)
			for i := range cells {
				cells[i] = at(i).cell
			}
			return loop.Access{Buf: first.buf, Pattern: loop.Listed(counts, cells)}
		}
	}
	return loop.Access{Buf: first.buf, Pattern: loop.Strided(counts, []int32{first.cell}, stride)}
}

func cellAt(p place) loop.Access { return loop.Access{Buf: p.buf, Pattern: loop.Cell(p.cell)} }
