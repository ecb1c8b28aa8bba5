package trace

import (
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
)

// emitGroup appends vector loops for independent trees of one shape. Their
// results share a buffer however many loops it takes, so that an irregular lane
// in one group does not split the next.
func (s *scheduler) emitGroup(shape *shape, group []treeID) {
	if shape.call != nil {
		s.partition(shape, group, func(batch []treeID) { s.emitCalls(shape.call, batch) })
		return
	}
	results := s.p.NewBuffer(loop.Buffer{Fill: neutral(shape.mode)})
	s.partition(shape, group, func(trees []treeID) { s.emitLoop(shape, trees, results) })
}

func (s *scheduler) emitLoop(shape *shape, trees []treeID, results loop.BufferID) {
	l, first := &s.layout, s.operands(trees[0])
	l.reset(len(trees), shape.cost)
	columns := make([]int, len(first))
	for slot, kind := range shape.slots {
		if kind == graph.Elem {
			columns[slot] = l.addColumn(func(lane int) int32 { return s.locate(s.operands(trees[lane])[slot]).cell })
		}
	}
	isTerm := s.trees[trees[0]].join != graph.None
	if isTerm {
		l.addResults(s.joinCells(trees, results))
	}
	order, counts := l.choose()

	b := s.p.NewBuilder(vm.Vector, counts)
	value := shape.build(b, func(slot int32) graph.Ref {
		if shape.slots[slot] == graph.Const {
			return s.constants.load(b, counts, func(lane int) float64 {
				return s.t.At(s.operands(trees[order[lane]])[slot]).Value()
			})
		}
		return b.Load(loop.Access{Buf: s.locate(first[slot]).buf, Pattern: l.pattern(columns[slot])})
	}, func(slot int32) loop.Access { return s.array(first[slot], counts) })

	if isTerm {
		for _, lane := range order {
			s.placeJoin(s.trees[trees[lane]].join, results)
		}
		buf := s.places[s.trees[trees[0]].join].buf
		b.Write(loop.Access{Buf: buf, Pattern: l.pattern(len(l.columns) - 1)}, shape.mode, value)
	} else {
		start := s.allocate(results, int32(len(trees))).cell
		for i, lane := range order {
			s.places[trees[lane]] = place{results, start + int32(i)}
		}
		b.Write(loop.Access{Buf: results, Pattern: loop.Packed(counts, start)}, vm.Store, value)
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
