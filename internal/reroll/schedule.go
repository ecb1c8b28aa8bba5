package reroll

import (
	"cmp"
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
)

// A scheduler groups trees. Each waits as long as it can without lengthening
// the longest chain of dependencies. When one can wait no longer, all of its
// template that are ready go with it. So work that feeds a recurrence is grouped
// before it, and work that hangs off a recurrence is grouped after it.
type scheduler struct {
	*forest
	t  *trace.Trace
	p  *loop.Program
	to *target.Target

	wanted func() []bool // by node; see wantedBy

	firstUser []int32 // tree i is an operand of users[firstUser[i]:firstUser[i+1]]
	users     []treeID
	waiting   []int32    // operands and terms not yet done; −1 once the tree is done
	ready     [][]treeID // by template
	places    []place

	constants constantPool
	scalars   scalarRun
	layout    layout
	halos     halos
}

// A place is where the value of a tree is stored.
type place struct {
	buf  loop.BufferID
	cell int32
}

func newScheduler(t *trace.Trace, f *forest) *scheduler {
	n := len(f.trees)
	s := &scheduler{
		forest: f, t: t, p: &t.Program, to: t.Program.For(),
		firstUser: make([]int32, n+2), waiting: make([]int32, n), ready: make([][]treeID, len(f.templates)),
		places: make([]place, n), constants: constantPool{p: &t.Program, buf: loop.NoBuffer}, halos: newHalos(),
	}
	s.scalars.reset()
	for id, tr := range f.trees {
		s.places[id].buf = loop.NoBuffer
		if t.At(tr.root).Kind == graph.Block {
			s.places[id].buf = t.Block(tr.root).Buf
		}
		if tr.join != noTree {
			s.waiting[tr.join]++
		}
	}
	s.eachUse(func(operand, user treeID) { s.firstUser[operand+2]++ })
	for i := range n {
		s.firstUser[i+2] += s.firstUser[i+1]
	}
	s.users = make([]treeID, s.firstUser[n+1])
	s.eachUse(func(operand, user treeID) {
		s.users[s.firstUser[operand+1]] = user
		s.firstUser[operand+1]++
		s.waiting[user]++
	})
	return s
}

// eachUse calls f for each operand of each tree that is not there from the start.
func (s *scheduler) eachUse(f func(operand, user treeID)) {
	for user := range treeID(len(s.trees)) {
		for _, a := range s.operands(user) {
			if id := s.producer(a); id != noTree && (s.trees[id].template != noTemplate || s.trees[id].cell > 0) {
				f(id, user)
			}
		}
	}
}

func (s *scheduler) usersOf(id treeID) []treeID { return s.users[s.firstUser[id]:s.firstUser[id+1]] }

// producer returns the tree that gives a leaf its value, noTree for a constant.
func (s *scheduler) producer(leaf graph.Ref) treeID { return s.treeAt[leaf] }

// locate returns where a leaf that is not a constant is stored.
func (s *scheduler) locate(leaf graph.Ref) place {
	at := s.places[s.treeAt[leaf]]
	if n := s.t.At(leaf); n.Kind == graph.Elem {
		at.cell += n.Index()
	}
	return at
}

func (s *scheduler) run() {
	order, heights := s.byUrgency()
	for id := range treeID(len(s.trees)) {
		if s.waiting[id] == 0 && s.trees[id].template != noTemplate {
			s.release(id)
		}
	}
	var due []int32
	for len(order) > 0 {
		due = due[:0]
		for height := heights[order[0]]; len(order) > 0 && heights[order[0]] == height; order = order[1:] {
			id := order[0]
			if template := s.trees[id].template; s.waiting[id] == 0 && template != noTemplate && (len(due) == 0 || due[len(due)-1] != template) {
				due = append(due, template)
			}
		}
		// The largest group goes first, and so chooses the layout of the sums it shares.
		slices.SortFunc(due, func(a, b int32) int { return cmp.Or(len(s.ready[b])-len(s.ready[a]), int(a-b)) })
		for _, template := range slices.Compact(due) {
			s.flush(template)
		}
	}
	s.closeScalars()
	s.p.PadFronts(s.halos.front)
}

// byUrgency returns the trees by falling height, the length of the longest
// chain of trees that wait for each.
func (s *scheduler) byUrgency() (order []treeID, heights []int32) {
	heights = make([]int32, len(s.trees))
	for id := treeID(len(s.trees)) - 1; id >= 0; id-- {
		if join := s.trees[id].join; join != noTree {
			heights[id] = heights[join] + 1
		}
		for _, user := range s.usersOf(id) {
			heights[id] = max(heights[id], heights[user]+1)
		}
	}
	top := slices.Max(heights)
	starts := make([]int32, top+2)
	for _, h := range heights {
		starts[top-h+1]++
	}
	for i := range top {
		starts[i+1] += starts[i]
	}
	order = make([]treeID, len(heights))
	for id, h := range heights {
		order[starts[top-h]] = treeID(id)
		starts[top-h]++
	}
	return order, heights
}

// release notes that a tree has nothing more to wait for.
func (s *scheduler) release(id treeID) {
	if template := s.trees[id].template; template != noTemplate {
		s.ready[template] = append(s.ready[template], id)
		return
	}
	s.finish(id)
}

func (s *scheduler) finish(id treeID) {
	s.waiting[id] = -1
	arrive := func(user treeID) {
		s.waiting[user]--
		if s.waiting[user] == 0 {
			s.release(user)
		}
	}
	for _, user := range s.usersOf(id) {
		arrive(user)
	}
	if join := s.trees[id].join; join != noTree {
		arrive(join)
	}
}

// flush emits the ready trees of a template.
func (s *scheduler) flush(id int32) {
	group, template := s.ready[id], &s.templates[id]
	slices.Sort(group)
	if template.nodes != nil && !s.worthALoop(len(group), template.cost) {
		for _, tree := range group {
			s.addScalar(tree)
		}
	} else {
		if slices.ContainsFunc(group, s.awaitsScalars) {
			s.closeScalars()
		}
		group = s.extend(id, group)
		s.ready[id] = group
		s.emitGroup(template, group)
	}
	for _, tree := range group {
		s.finish(tree)
	}
	// Finishing may have made more of this template ready.
	s.ready[id] = append(s.ready[id][:0], s.ready[id][len(group):]...)
}

func (s *scheduler) worthALoop(lanes, cost int) bool {
	return lanes >= s.to.MinLoopLanes || 2*lanes >= s.to.MinLoopLanes && lanes*cost >= s.to.MinLoopWork
}

// neutral returns what a cell holds before a reduction starts.
func neutral(mode loop.Mode) float64 {
	if mode == loop.MinTo {
		return math.Inf(1)
	}
	return 0
}

// allocate returns n more cells of a buffer.
func (s *scheduler) allocate(buf loop.BufferID, n int32) place {
	b := &s.p.Buffers[buf]
	b.Len += int(n)
	return place{buf, int32(b.Len) - n}
}

// array returns the access to any element of a block.
func (s *scheduler) array(block graph.Ref, counts []int32) loop.Access {
	buf := s.locate(block).buf
	return loop.Access{Buf: buf, Pattern: loop.Anywhere(counts, 0, int32(s.p.Buffers[buf].Len))}
}
