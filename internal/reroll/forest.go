package reroll

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A template is what trees have in common that differ only in their leaves.
type template struct {
	// The last node is the result. Leaves are Const, Elem or Block nodes whose
	// Index is a slot: the position of the leaf among a tree's operands.
	nodes   []graph.Node
	slots   []graph.Kind
	mode    loop.Mode // how the result is written
	negated bool
	cost    int

	// If either is set, the trees are blocks and there are no nodes.
	call     *trace.Function
	routines bool
}

// A treeID is a position in forest.trees. Trees follow those that they use.
type treeID int32

// noTree is the absent treeID.
const noTree treeID = -1

// A tree is a unit of scheduling.
type tree struct {
	root     graph.Ref
	template int32  // or noTemplate for a join: a reduction or block, done when its terms are
	first    int32  // where its operands start
	join     treeID // what it is a term of, or noTree
	cell     int32  // of a term, its place in the join; of a join, its number of cells
}

const noTemplate = -1

// A forest is a trace cut into trees.
type forest struct {
	trees     []tree
	leaves    []graph.Ref
	templates []template
	treeAt    []treeID // by node: the tree of a root, a block or an element of one, and noTree for a constant
}

func (f *forest) operands(id treeID) []graph.Ref {
	end := len(f.leaves)
	if int(id)+1 < len(f.trees) {
		end = int(f.trees[id+1].first)
	}
	return f.leaves[f.trees[id].first:end]
}

// A forestBuilder makes the trees whose roots a cutter has chosen.
type forestBuilder struct {
	*cutter
	forest
	templateIDs map[uint64]int32 // by hash, or by the next number that is free
	callIDs     map[*trace.Function]int32

	// By node, the last tree to meet it and its place among that tree's nodes.
	// They take over the memory of the cutter's count and owner.
	metBy   []int32
	placeIn []graph.Ref

	nodes []graph.Node // of the tree in hand
	hash  uint64
}

func (c *cutter) forest() *forest {
	f := &forestBuilder{cutter: c, templateIDs: map[uint64]int32{}, callIDs: map[*trace.Function]int32{}}
	f.metBy, f.placeIn = c.count, c.owner
	trees := len(c.terms)
	for r := range f.metBy {
		f.metBy[r] = int32(noTree)
		if c.marks[r]&(operation|root) == operation|root {
			trees++
		} else if c.marks[r]&(used|operation) == used && c.t.At(graph.Ref(r)).Kind == graph.Block {
			trees += 1 + len(c.t.Block(graph.Ref(r)).Operands)
		}
	}
	f.trees, f.leaves, f.treeAt = make([]tree, 0, trees), make([]graph.Ref, 0, c.operations+trees), make([]treeID, c.t.Len())
	for r := range c.t.Len() {
		if !c.has(r, used) || c.marks[r]&(operation|root) == operation {
			continue
		}
		switch n := c.t.At(r); {
		case n.Kind == graph.Const:
			f.treeAt[r] = noTree
			continue
		case n.Kind == graph.Elem:
			f.treeAt[r] = f.treeAt[n.Args[0]]
			continue
		case n.Kind == graph.Block:
			f.addBlock(r)
		case c.has(r, reduced):
			f.addReduction(r)
		default:
			f.addTree(r, true, loop.Store, false)
		}
		f.treeAt[r] = treeID(len(f.trees) - 1)
	}
	built := f.forest // a copy, so that the builder and the cutter can be freed
	return &built
}

func (f *forestBuilder) addBlock(r graph.Ref) {
	b, first := f.t.Block(r), len(f.trees)
	if b.Call != nil || b.Routine != nil {
		// The calls of one function share a template. So do all routines, under the key nil.
		if _, ok := f.callIDs[b.Call]; !ok {
			f.callIDs[b.Call] = int32(len(f.templates))
			f.templates = append(f.templates, template{call: b.Call, routines: b.Call == nil, slots: []graph.Kind{graph.Block}})
		}
		f.trees = append(f.trees, tree{r, f.callIDs[b.Call], int32(len(f.leaves)), noTree, 0})
		f.leaves = append(f.leaves, b.Operands...)
		return
	}
	for i, a := range b.Operands {
		f.addTree(a, false, loop.Store, false)
		f.trees[first+i].cell = int32(i)
	}
	f.join(r, first, len(b.Operands))
}

func (f *forestBuilder) addReduction(r graph.Ref) {
	mode, first := loop.AddTo, len(f.trees)
	if f.t.At(r).Kind == graph.Guard {
		mode = loop.MinTo
	}
	for _, t := range f.termsOf(r) {
		if c, ok := f.t.Constant(t.node); !ok || c != neutral(mode) {
			f.addTree(t.node, false, mode, t.negated)
		}
	}
	f.join(r, first, 1)
}

// join adds the join of the trees from first on.
func (f *forestBuilder) join(r graph.Ref, first, cells int) {
	for i := first; i < len(f.trees); i++ {
		f.trees[i].join = treeID(len(f.trees))
	}
	f.trees = append(f.trees, tree{r, noTemplate, int32(len(f.leaves)), noTree, int32(cells)})
}

// addTree adds the tree that computes r. Unless it defines r, a root is a leaf to it.
func (f *forestBuilder) addTree(r graph.Ref, defines bool, mode loop.Mode, negated bool) {
	f.trees = append(f.trees, tree{})
	t := &f.trees[len(f.trees)-1]
	t.root, t.first, t.join = r, int32(len(f.leaves)), noTree
	f.nodes, f.hash = f.nodes[:0], uint64(mode)
	f.visit(r, defines)
	t.template = f.template(mode, negated)
}

// template returns the number of the template of the tree in hand, which it adds if that is new.
func (f *forestBuilder) template(mode loop.Mode, negated bool) int32 {
	for ; ; f.hash++ {
		id, ok := f.templateIDs[f.hash]
		if !ok {
			break
		} else if s := &f.templates[id]; s.mode == mode && s.negated == negated && slices.Equal(s.nodes, f.nodes) {
			return id
		}
	}
	s := template{nodes: slices.Clone(f.nodes), mode: mode, negated: negated}
	for i := range s.nodes {
		s.cost += s.nodes[i].Cost()
		if s.nodes[i].N == 0 {
			s.slots = append(s.slots, s.nodes[i].Kind)
		}
	}
	f.templateIDs[f.hash], f.templates = int32(len(f.templates)), append(f.templates, s)
	return f.templateIDs[f.hash]
}

// visit adds r to the template in hand and returns its place there.
func (f *forestBuilder) visit(r graph.Ref, expand bool) graph.Ref {
	id, n := treeID(len(f.trees)-1), f.t.At(r)
	// Constants get a slot for each use: two may be equal in just one row of data.
	if treeID(f.metBy[r]) == id && n.Kind != graph.Const {
		return f.placeIn[r]
	}
	if f.has(r, operation) && (expand || !f.has(r, root)) {
		var b, c graph.Ref
		a := f.visit(n.Args[0], false)
		if n.N > 1 {
			b = f.visit(n.Args[1], false)
		}
		if n.N > 2 {
			c = f.visit(n.Args[2], false)
		}
		f.addNode(n.Kind, n.Op, n.N, a, b, c)
	} else {
		kind := n.Kind
		if f.has(r, operation) {
			kind = graph.Elem
		}
		f.addNode(kind, 0, 0, 0, 0, graph.Ref(int32(len(f.leaves))-f.trees[id].first))
		f.leaves = append(f.leaves, r)
	}
	place := graph.Ref(len(f.nodes) - 1)
	f.metBy[r], f.placeIn[r] = int32(id), place
	return place
}

// addNode builds a node of the template in hand where it will stay, which is quicker than copying one.
func (f *forestBuilder) addNode(kind graph.Kind, op prims.Op, operands uint8, a, b, c graph.Ref) {
	f.nodes = append(f.nodes, graph.Node{})
	n := &f.nodes[len(f.nodes)-1]
	n.Kind, n.Op, n.N, n.Args[0], n.Args[1], n.Args[2] = kind, op, operands, a, b, c
	f.hash = (f.hash ^ f.hash>>32 + uint64(kind) + uint64(op)<<8 + uint64(a)<<16 + uint64(b)<<32 + uint64(c)<<48) * 0x9e3779b97f4a7c15
}

// build adds the template to a loop body and returns its result. The function leaf
// gives the value of a slot, and array the access for one that is a block.
func (s *template) build(b *loop.Builder, leaf func(slot int32) graph.Ref, array func(slot int32) loop.Access) graph.Ref {
	var short [32]graph.Ref
	refs := short[:0]
	for i := range s.nodes {
		r := graph.None
		switch n := &s.nodes[i]; n.Kind {
		case graph.Block:
		case graph.Const, graph.Elem:
			r = leaf(n.Index())
		case graph.Take:
			r = b.LoadAt(array(s.nodes[n.Args[0]].Index()), refs[n.Args[1]])
		case graph.Guard:
			r = b.Do(prims.Min, refs[n.Args[0]], refs[n.Args[1]])
		default:
			r = b.Copy(n, refs)
		}
		refs = append(refs, r)
	}
	if s.negated {
		return b.Do(prims.Neg, refs[len(refs)-1])
	}
	return refs[len(refs)-1]
}
