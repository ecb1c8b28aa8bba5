package ad

import (
	"math"
	"sync"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
	"github.com/ad/ad/replay"
)

// applyCompound runs the kernel and appends a node for each output. The owner
// of x is r.
func (op *Op) applyCompound(r *recorder, y, x []Var) {
	if r == nil || !r.isTape() || r.compounds.exact {
		op.inline(r, y, x)
		return
	}
	c, cache := op.compound, &r.compounds
	if len(cache.cells) < c.cells {
		cache.grow(c.cells)
	}
	cells, slots := cache.cells, cache.slots[:len(x)]
	for j := range x {
		a := &x[j]
		slot, ok := r.current(*a)
		if a.r == nil {
			slot = noSlot
		} else if !ok || a.r != r {
			panic(r.misuse(op.name, *a))
		}
		cells[j], slots[j] = a.v, slot
	}
	cache.run(c, r.plans.Interpret)
	for i, edges := range c.edges {
		if !r.tape.HasRoomFor(len(edges)) {
			r.reserve(op.name, 1, len(edges))
		}
		sources, partials := r.tape.Spare(len(edges))
		n := 0
		for _, e := range edges {
			if slot := slots[e.input]; slot != noSlot && (e.taken == 0 || cells[e.taken] != 0) {
				sources[n], partials[n] = slot, cells[e.partial]
				n++
			}
		}
		y[i] = r.newVar(r.tape.AppendN(n), cells[len(x)+i])
	}
}

const noSlot = math.MaxUint32

// inline applies the body one primitive at a time: to the variables of a trace,
// or else to values alone.
func (op *Op) inline(r *recorder, y, x []Var) {
	c, tracing := op.compound, r != nil && !r.isTape()
	for j := 0; tracing && j < len(x); j++ {
		if x[j].r != nil && r.trace != nil {
			r.ref(op.name, x[j])
		}
	}
	scratch := inlineScratch.Get().(*[]Var)
	vars := resize(*scratch, int(c.body.Len()))
	for i := range c.body.Len() {
		switch n := c.body.At(i); n.Kind {
		case graph.Const:
			vars[i] = Const(n.Value())
		case graph.Elem:
			if vars[i] = x[n.Index()]; !tracing {
				vars[i] = Const(vars[i].v)
			}
		case graph.Prim:
			var args [prims.MaxArity]Var
			for k, a := range n.Operands() {
				args[k] = vars[a]
			}
			vars[i] = variables{}.Apply(n.Op, args)
		}
	}
	for i, result := range c.results {
		if y[i] = vars[result]; r != nil && !tracing {
			y[i] = r.inert(op.name, y[i].v)
		}
	}
	clear(vars)
	*scratch = vars
	inlineScratch.Put(scratch)
}

var inlineScratch = sync.Pool{New: func() any { return new([]Var) }}

// A compoundCache holds a tape's means of running compound operations.
type compoundCache struct {
	// exact asks for values alone, rounded as they are in a trace.
	exact bool
	// Scratch: a kernel's array, and the slots of its inputs.
	cells []float64
	slots []uint32
	// The array for Op.binary. On the stack it would be cleared for each call.
	binaryCells [5]float64

	// For operations with a schedule. Each runner is bound to cells.
	last *compoundRunner
	all  map[*compound]*compoundRunner
}

const maxCachedCompounds = 256

type compoundRunner struct {
	*replay.Runner
	c *compound
}

func (cache *compoundCache) grow(cells int) {
	cache.cells, cache.slots = make([]float64, cells), make([]uint32, cells)
	cache.last, cache.all = nil, nil
}

// run runs the kernel of c on the cache's cells.
func (cache *compoundCache) run(c *compound, interpret bool) {
	schedule := c.interpreted
	if !interpret {
		c.generation.Do(c.generate)
		if leaf := c.leaf.Load(); leaf != nil {
			leaf.Run(cache.cells)
			return
		}
		schedule = c.native
	}
	if cache.last == nil || cache.last.c != c {
		cache.last = cache.find(c, schedule)
	}
	cache.last.Run()
}

func (cache *compoundCache) find(c *compound, schedule *replay.Schedule) *compoundRunner {
	run := cache.all[c]
	if run == nil {
		if cache.all == nil || len(cache.all) == maxCachedCompounds {
			cache.all = make(map[*compound]*compoundRunner)
		}
		run = &compoundRunner{schedule.NewRunner(), c}
		run.Bind(0, cache.cells)
		cache.all[c] = run
	}
	return run
}
