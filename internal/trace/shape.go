package trace

import (
	"encoding/binary"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A shape is what trees have in common that differ only in their leaves.
type shape struct {
	// The last node is the result. Leaves are Const, Elem or Block nodes whose
	// Index is a slot: the position of the leaf among a tree's operands.
	nodes   []graph.Node
	slots   []graph.Kind
	mode    vm.Kind // how the result is written
	negated bool
	cost    int

	// If either is set, the trees are blocks and there are no nodes.
	call     *Function
	routines bool
}

// A treeID is a position in forest.trees. Trees follow those that they use.
type treeID = int32

// A tree is a unit of scheduling.
type tree struct {
	root  graph.Ref
	shape int32  // or noShape for a join: a reduction or block, done when its terms are
	first int32  // where its operands start
	join  treeID // what it is a term of, or None
	cell  int32  // of a term, its place in the join; of a join, its number of cells
}

const noShape = -1

// A forest is a trace cut into trees.
type forest struct {
	trees  []tree
	leaves []graph.Ref
	shapes []shape
	treeAt []treeID // by node, for roots and blocks
}

func (f *forest) operands(id treeID) []graph.Ref {
	end := len(f.leaves)
	if int(id)+1 < len(f.trees) {
		end = int(f.trees[id+1].first)
	}
	return f.leaves[f.trees[id].first:end]
}

// A planter builds a forest.
type planter struct {
	*cutter
	forest
	shapeIDs map[string]int32
	callIDs  map[*Function]int32

	nodes []graph.Node // of the tree in hand
	key   []byte
}

func (c *cutter) forest() *forest {
	p := &planter{cutter: c, shapeIDs: map[string]int32{}, callIDs: map[*Function]int32{}}
	// From here on, owner is the last tree to meet a node and count its place there.
	trees := len(c.terms)
	for r := range c.owner {
		c.owner[r] = graph.None
		if n := c.t.At(graph.Ref(r)); n.Kind == graph.Block {
			trees += 1 + len(c.t.block(graph.Ref(r)).operands)
		} else if computed(n) && c.has(graph.Ref(r), root) {
			trees++
		}
	}
	p.trees, p.leaves, p.treeAt = make([]tree, 0, trees), make([]graph.Ref, 0, 2*trees), make([]treeID, c.t.Len())
	for r := range c.t.Len() {
		switch n := c.t.At(r); {
		case !c.has(r, used):
			continue
		case n.Kind == graph.Block:
			p.plantBlock(r)
		case c.has(r, reduced):
			p.plantReduction(r)
		case computed(n) && c.has(r, root):
			p.plant(r, true, vm.Store, false)
		}
		p.treeAt[r] = treeID(len(p.trees) - 1)
	}
	f := p.forest
	return &f
}

func (p *planter) plantBlock(r graph.Ref) {
	b, first := p.t.block(r), len(p.trees)
	if b.call != nil || b.routine != nil {
		// Routines all have the shape of no function.
		if _, ok := p.callIDs[b.call]; !ok {
			p.callIDs[b.call] = int32(len(p.shapes))
			p.shapes = append(p.shapes, shape{call: b.call, routines: b.call == nil, slots: []graph.Kind{graph.Block}})
		}
		p.trees = append(p.trees, tree{r, p.callIDs[b.call], int32(len(p.leaves)), graph.None, 0})
		p.leaves = append(p.leaves, b.operands...)
		return
	}
	for i, a := range b.operands {
		p.plant(a, false, vm.Store, false)
		p.trees[first+i].cell = int32(i)
	}
	p.join(r, first, len(b.operands))
}

func (p *planter) plantReduction(r graph.Ref) {
	mode, first := vm.AddTo, len(p.trees)
	if p.t.At(r).Kind == graph.Guard {
		mode = vm.MinTo
	}
	for _, t := range p.termsOf(r) {
		if c, ok := p.t.Constant(t.node); !ok || c != neutral(mode) {
			p.plant(t.node, false, mode, t.negated)
		}
	}
	p.join(r, first, 1)
}

// join adds the join of the trees from first on.
func (p *planter) join(r graph.Ref, first, cells int) {
	for i := first; i < len(p.trees); i++ {
		p.trees[i].join = treeID(len(p.trees))
	}
	p.trees = append(p.trees, tree{r, noShape, int32(len(p.leaves)), graph.None, int32(cells)})
}

// plant adds the tree that computes r. Unless it defines r, a root is a leaf to it.
func (p *planter) plant(r graph.Ref, defines bool, mode vm.Kind, negated bool) {
	p.trees = append(p.trees, tree{root: r, first: int32(len(p.leaves)), join: graph.None})
	p.nodes, p.key = p.nodes[:0], append(p.key[:0], byte(mode), 0)
	if negated {
		p.key[1] = 1
	}
	p.visit(r, defines)
	id, ok := p.shapeIDs[string(p.key)]
	if !ok {
		id = int32(len(p.shapes))
		p.shapeIDs[string(p.key)] = id
		s := shape{nodes: slices.Clone(p.nodes), mode: mode, negated: negated}
		for i := range s.nodes {
			if s.cost += s.nodes[i].Cost(); s.nodes[i].N == 0 {
				s.slots = append(s.slots, s.nodes[i].Kind)
			}
		}
		p.shapes = append(p.shapes, s)
	}
	p.trees[len(p.trees)-1].shape = id
}

// visit adds r to the shape in hand and returns its place there.
func (p *planter) visit(r graph.Ref, expand bool) graph.Ref {
	id, n := treeID(len(p.trees)-1), *p.t.At(r)
	// Constants get a slot for each use: two may be equal in just one row of data.
	if p.owner[r] == id && n.Kind != graph.Const {
		return p.count[r]
	}
	if computed(&n) && (expand || !p.has(r, root)) {
		for i, a := range n.Operands() {
			n.Args[i] = p.visit(a, false)
		}
		for _, a := range n.Operands() {
			p.key = binary.LittleEndian.AppendUint16(p.key, uint16(a))
		}
	} else {
		if computed(&n) {
			n.Kind = graph.Elem
		}
		n = graph.IndexNode(n.Kind, graph.None, int32(len(p.leaves))-p.trees[id].first)
		p.leaves = append(p.leaves, r)
	}
	p.key = append(p.key, byte(n.Kind), byte(n.Op))
	p.owner[r], p.count[r] = id, int32(len(p.nodes))
	p.nodes = append(p.nodes, n)
	return p.count[r]
}

// build adds the shape to a loop body and returns its result. The function leaf
// gives the value of a slot, and array the access for one that is a block.
func (s *shape) build(b *loop.Builder, leaf func(slot int32) graph.Ref, array func(slot int32) loop.Access) graph.Ref {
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
