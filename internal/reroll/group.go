package reroll

import (
	"encoding/binary"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

// emitGroup appends vector loops for independent trees of one template. Their
// results share a buffer however many loops it takes, so that an irregular lane
// in one group does not split the next.
func (s *scheduler) emitGroup(template *template, group []treeID) {
	if template.routines {
		for _, id := range group {
			s.emitRoutine(s.trees[id].root)
		}
		return
	}
	parts := s.partition(template, group)
	if template.call != nil {
		for _, batch := range parts {
			s.emitCalls(template.call, batch)
		}
		return
	}
	results := s.p.NewBuffer(loop.Buffer{Fill: neutral(template.mode)})
	if s.worthCollecting(template, group, len(parts)) {
		s.emitLoop(template, group, results, s.collect(template, group))
		return
	}
	for _, trees := range parts {
		s.emitLoop(template, trees, results, func(lane, slot int) place { return s.operandAt(trees[lane], slot) })
	}
	if !slices.ContainsFunc(group, func(id treeID) bool { return s.trees[id].join != noTree }) {
		s.halos.own[results] = int32(len(group))
	}
}

// partition returns the group in parts whose trees have each operand, and their
// join, in the same buffer.
func (s *scheduler) partition(template *template, group []treeID) [][]treeID {
	var key, previous []byte
	var parts [][]treeID
	var numbers map[string]int
	part := 0
	for i, id := range group {
		key = key[:0]
		for slot := range s.operands(id) {
			if template.slots[slot] != graph.Const {
				key = binary.LittleEndian.AppendUint32(key, uint32(s.operandAt(id, slot).buf))
			}
		}
		if join := s.trees[id].join; join != noTree {
			key = binary.LittleEndian.AppendUint32(key, uint32(s.places[join].buf))
		} else {
			key = append(key, 0)
		}
		if i > 0 && string(key) != string(previous) {
			if parts == nil {
				parts, numbers = [][]treeID{group[:i:i]}, map[string]int{string(previous): 0}
			}
			var ok bool
			if part, ok = numbers[string(key)]; !ok {
				part, numbers[string(key)] = len(parts), len(parts)
				parts = append(parts, nil)
			}
		}
		if parts != nil {
			parts[part] = append(parts[part], id)
		}
		key, previous = previous, key
	}
	if parts == nil {
		return [][]treeID{group}
	}
	return parts
}

// worthCollecting reports whether a group has so few trees in each part, and so
// much work in each tree, that its operands should be copied together first.
// That is typical of a loss that reads a little of each time step.
func (s *scheduler) worthCollecting(template *template, group []treeID, parts int) bool {
	joinBuf := func(id treeID) loop.BufferID {
		if join := s.trees[id].join; join != noTree {
			return s.places[join].buf
		}
		return loop.NoBuffer - 1
	}
	return parts >= s.to.MinCollectedParts && len(group) < 4*parts && template.cost >= s.to.MinCollectedWork*len(template.slots) &&
		!slices.Contains(template.slots, graph.Block) &&
		!slices.ContainsFunc(group, func(id treeID) bool { return joinBuf(id) != joinBuf(group[0]) })
}

// collect copies each operand that is in several buffers to a new one, and
// returns where all operands then are.
func (s *scheduler) collect(template *template, group []treeID) func(lane, slot int) place {
	at := func(lane, slot int) place { return s.operandAt(group[lane], slot) }
	copies := slices.Repeat([]loop.BufferID{loop.NoBuffer}, len(template.slots))
	for slot, kind := range template.slots {
		for lane := 1; kind == graph.Elem && lane < len(group) && copies[slot] == loop.NoBuffer; lane++ {
			if at(lane, slot).buf != at(0, slot).buf {
				copies[slot] = s.p.NewTemp(len(group))
			}
		}
	}
	for lane := range group {
		b := s.p.NewBuilder(loop.Once, []int32{1})
		for slot, buf := range copies {
			if buf != loop.NoBuffer {
				b.Write(cellAt(place{buf, int32(lane)}), loop.Store, b.Load(cellAt(at(lane, slot))))
			}
		}
		s.p.Append(b.Finish())
	}
	return func(lane, slot int) place {
		if copies[slot] != loop.NoBuffer {
			return place{copies[slot], int32(lane)}
		}
		return at(lane, slot)
	}
}

// emitLoop appends the loop for trees that have each operand in one buffer.
func (s *scheduler) emitLoop(template *template, trees []treeID, results loop.BufferID, at func(lane, slot int) place) {
	l, first := &s.layout, s.operands(trees[0])
	l.reset(len(trees), template.cost)
	columns := make([]int, len(first))
	for slot, kind := range template.slots {
		if kind == graph.Elem {
			columns[slot] = l.addColumn(func(lane int) int32 { return at(lane, slot).cell })
		}
	}
	isTerm := s.trees[trees[0]].join != noTree
	if isTerm {
		l.addResults(s.joinCells(trees, results))
	}
	order, counts := l.choose(s.to.MinSortedLanes)

	b := s.p.NewBuilder(loop.Vector, counts)
	value := template.build(b, func(slot int32) graph.Ref {
		if template.slots[slot] == graph.Const {
			return s.constants.load(b, counts, func(lane int) float64 {
				return s.t.At(s.operands(trees[order[lane]])[slot]).Value()
			})
		}
		return b.Load(loop.Access{Buf: at(0, int(slot)).buf, Pattern: l.pattern(columns[slot])})
	}, func(slot int32) loop.Access { return s.array(first[slot], counts) })

	if isTerm {
		for _, lane := range order {
			s.placeJoin(s.trees[trees[lane]].join, results)
		}
		buf := s.places[s.trees[trees[0]].join].buf
		b.Write(loop.Access{Buf: buf, Pattern: l.pattern(len(l.columns) - 1)}, template.mode, value)
	} else {
		start := s.allocate(results, int32(len(trees))).cell
		for i, lane := range order {
			s.places[trees[lane]] = place{results, start + int32(i)}
		}
		b.Write(loop.Access{Buf: results, Pattern: loop.Packed(counts, start)}, loop.Store, value)
	}
	s.p.Append(b.Finish())
}

// placeJoin gives a join the next cells of a buffer, unless it has a place.
func (s *scheduler) placeJoin(join treeID, buf loop.BufferID) {
	if s.places[join].buf == loop.NoBuffer {
		s.places[join] = s.allocate(buf, s.trees[join].cell)
	}
}

// joinCells returns a function that finds the cells that terms write if they
// run in a given order. Joins that have no place yet get one as they are met.
func (s *scheduler) joinCells(terms []treeID, results loop.BufferID) func(cells, order []int32) {
	return func(cells, order []int32) {
		const unmet = -1
		for _, id := range terms {
			if at := &s.places[s.trees[id].join]; at.buf == loop.NoBuffer {
				at.cell = unmet
			}
		}
		next := int32(s.p.Buffers[results].Len)
		for i, lane := range order {
			term := &s.trees[terms[lane]]
			at := &s.places[term.join]
			if at.cell == unmet {
				at.cell = next
				next += s.trees[term.join].cell
			}
			cells[i] = at.cell + term.cell
		}
	}
}
