package reroll

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

// The lanes at the ends of a stencil differ from the others only in where an
// operand is: in a constant, at the far end of a ring, or in a scalar's cell. Left
// alone they are rows of their own, and so split the loops of every later step.
// So the buffer that the other lanes read gets a halo: cells before its first or
// after its last, which hold those operands where the row would look for them.
// For u[i−1] + u[i+1] round a ring of n cells, cell −1 gets a copy of u[n−1], and
// cell n one of u[0].

// halos is the scheduler's record of the halos so far.
type halos struct {
	own   map[loop.BufferID]int32 // for each buffer that may have a halo, its length without one
	held  map[place]graph.Ref     // the leaf in each cell of a halo
	front map[loop.BufferID]int32 // how many cells come before cell 0; see [loop.Program.PadFronts]
	fill  map[loop.BufferID]bool  // the buffer's Fill stands for a constant in its halo

	kin   [][]int32       // by template, those that differ from it only in which leaves are constant
	moved map[int32]place // by position in leaves, the operands of the group in hand that are in a halo
	inner [2]treeID       // the first and last of a range of trees that need no look-up in moved
}

func newHalos() halos {
	return halos{
		own: map[loop.BufferID]int32{}, held: map[place]graph.Ref{}, front: map[loop.BufferID]int32{},
		fill: map[loop.BufferID]bool{}, moved: map[int32]place{},
	}
}

// operandAt returns where a tree of the group in hand has an operand.
func (s *scheduler) operandAt(id treeID, slot int) place {
	leaf := s.trees[id].first + int32(slot)
	if id < s.halos.inner[0] || id > s.halos.inner[1] {
		if at, ok := s.halos.moved[leaf]; ok {
			return at
		}
	}
	return s.locate(s.leaves[leaf])
}

// A walk says, for each slot of a template, where each lane of a row has its operand.
type walk []struct {
	place        // in lane 0; lanes before that have negative numbers
	stride int32 // 0 or 1
}

func (w walk) at(slot, lane int) place {
	return place{w[slot].buf, w[slot].cell + int32(lane)*w[slot].stride}
}

// extend returns a sorted group with the ready trees of other templates that can
// be its first or last lanes, and puts the operands of such lanes in halos.
func (s *scheduler) extend(id int32, group []treeID) []treeID {
	clear(s.halos.moved)
	s.halos.inner = [2]treeID{0, treeID(len(s.trees))}
	template, reach := &s.templates[id], s.to.MaxHalo
	if template.nodes == nil || slices.Contains(template.slots, graph.Block) || len(group) < 2*reach+2 {
		return group
	}
	middle := group[reach : len(group)-reach]
	w := s.walkOf(template, middle)
	if w == nil {
		return group
	}
	s.halos.inner = [2]treeID{middle[0], middle[len(middle)-1]}
	before, after := outside(middle, slices.Concat(group[:reach], group[len(group)-reach:], s.readyKin(id)))

	var copies []place
	// take makes trees the lanes from one on, until a tree does not fit.
	take := func(trees []treeID, first, step int) {
		for i, tree := range trees {
			lane := first + i*step
			if !s.fits(template, tree, w, lane) {
				return
			}
			copies = s.moveOperands(template, tree, w, lane, copies)
			if other := s.trees[tree].template; other != id {
				s.ready[other] = slices.DeleteFunc(s.ready[other], func(t treeID) bool { return t == tree })
				s.trees[tree].template = id
				group = append(group, tree)
			}
		}
	}
	take(before, -1, -1)
	take(after, len(middle), 1)
	slices.Sort(group)
	if slices.ContainsFunc(group, s.awaitsScalars) {
		s.closeScalars()
	}
	s.emitCopies(copies)
	return group
}

// outside returns the trees that come before a sorted row and those that come
// after it, each with the nearest first. It reorders trees.
func outside(row, trees []treeID) (before, after []treeID) {
	slices.Sort(trees)
	start, _ := slices.BinarySearch(trees, row[0])
	end, _ := slices.BinarySearch(trees, row[len(row)-1])
	slices.Reverse(trees[:start])
	return trees[:start], trees[end:]
}

// walkOf returns the walk of some trees, or nil if they do not look like one row.
// It checks only the first two and the last: the others keep their operands where
// they are, so a wrong guess costs only speed.
func (s *scheduler) walkOf(template *template, trees []treeID) walk {
	w, last := make(walk, len(template.slots)), len(trees)-1
	for slot, kind := range template.slots {
		if kind == graph.Const {
			continue
		}
		w[slot].place = s.operandAt(trees[0], slot)
		if s.operandAt(trees[1], slot) != w[slot].place {
			w[slot].stride = 1
		}
		if s.operandAt(trees[1], slot) != w.at(slot, 1) || s.operandAt(trees[last], slot) != w.at(slot, last) {
			return nil
		}
	}
	return w
}

// readyKin returns the ready trees of a template's kin. It passes over a template
// that has more of them than the ends of a row could take.
func (s *scheduler) readyKin(id int32) (trees []treeID) {
	if s.halos.kin == nil {
		s.halos.kin = kinOf(s.templates)
	}
	for _, other := range s.halos.kin[id] {
		if other != id && len(s.ready[other]) <= 2*s.to.MaxHalo {
			trees = append(trees, s.ready[other]...)
		}
	}
	return trees
}

// kinOf returns, for each template, a few that are like it but for which leaves are constant.
func kinOf(templates []template) [][]int32 {
	const most = 32
	keys, families := make([]string, len(templates)), make(map[string][]int32)
	var key []byte
	for id, t := range templates {
		key = append(key[:0], byte(t.mode), 0)
		if t.negated {
			key[1] = 1
		}
		for _, n := range t.nodes {
			if n.Kind == graph.Const {
				n.Kind = graph.Elem
			}
			key = append(key, byte(n.Kind), byte(n.Op))
			for _, a := range n.Operands() {
				key = binary.LittleEndian.AppendUint16(key, uint16(a))
			}
		}
		if keys[id] = string(key); len(families[keys[id]]) < most {
			families[keys[id]] = append(families[keys[id]], int32(id))
		}
	}
	kin := make([][]int32, len(templates))
	for id, key := range keys {
		kin[id] = families[key]
	}
	return kin
}

// fits reports whether a tree can be a given lane of a walk: whether each operand
// is where that looks for it, or can be put there.
func (s *scheduler) fits(template *template, tree treeID, w walk, lane int) bool {
	operands := s.operands(tree)
	for slot, leaf := range operands {
		if template.slots[slot] == graph.Const {
			if s.producer(leaf) != noTree {
				return false
			}
			continue
		}
		at := w.at(slot, lane)
		if s.isAt(leaf, at) {
			continue
		}
		if !s.halos.canHold(at, leaf) {
			return false
		}
		// Two slots of this lane may look in the same cell.
		for earlier, other := range operands[:slot] {
			if template.slots[earlier] != graph.Const && w.at(earlier, lane) == at && other != leaf {
				return false
			}
		}
	}
	return true
}

// canHold reports whether a place is in a halo, and is free or has the leaf already.
func (h *halos) canHold(at place, leaf graph.Ref) bool {
	own, allowed := h.own[at.buf]
	held, taken := h.held[at]
	return allowed && (at.cell < 0 || at.cell >= own) && (!taken || held == leaf)
}

// isAt reports whether a leaf is already stored at a place.
func (s *scheduler) isAt(leaf graph.Ref, at place) bool {
	return s.producer(leaf) != noTree && s.inRun(leaf) == noTree && s.locate(leaf) == at
}

// moveOperands has a tree that fits a lane read from halos what is not where the
// walk looks for it. It appends the cells of halos that are new.
func (s *scheduler) moveOperands(template *template, tree treeID, w walk, lane int, cells []place) []place {
	h := &s.halos
	for slot, leaf := range s.operands(tree) {
		at := w.at(slot, lane)
		if template.slots[slot] == graph.Const || s.isAt(leaf, at) {
			continue
		}
		h.moved[s.trees[tree].first+int32(slot)] = at
		if _, ok := h.held[at]; !ok {
			h.held[at], cells = leaf, append(cells, at)
			b := &s.p.Buffers[at.buf]
			b.Len, h.front[at.buf] = max(b.Len, int(at.cell)+1), max(h.front[at.buf], -at.cell)
		}
	}
	return cells
}

// emitCopies appends the code that fills new cells of halos. The first constant
// of a buffer becomes its Fill, and needs none.
func (s *scheduler) emitCopies(cells []place) {
	b := s.p.NewBuilder(loop.Once, []int32{1})
	for _, at := range cells {
		leaf, buffer := s.halos.held[at], &s.p.Buffers[at.buf]
		c, constant := s.t.Constant(leaf)
		if constant && !s.halos.fill[at.buf] {
			buffer.Fill, s.halos.fill[at.buf] = c, true
		}
		if !constant {
			b.Write(cellAt(at), loop.Store, b.Load(cellAt(s.locate(leaf))))
		} else if math.Float64bits(c) != math.Float64bits(buffer.Fill) {
			b.Write(cellAt(at), loop.Store, b.Const(c))
		}
	}
	s.p.Append(b.Finish())
}
