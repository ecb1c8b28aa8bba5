package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A digest is a hash of how a value is computed. Two runs of a function that has
// no effect outside itself give results with the same digests. It ignores the order
// of a sum and the last bits of a number, as a Go map may change those.

// digest returns the digest of a.
func (a Var) digest(op string) uint64 {
	if a = base(op, a); a.r.isTrace() {
		return a.r.trace.digest(a.r.ref(op, a))
	}
	return numberDigest(a.v)
}

func numberDigest(x float64) uint64 {
	if x == 0 {
		return 0 // which a sum starts from
	}
	return trace.Mix(0, math.Float64bits(x)>>20)
}

// digest returns the digest of t. If its elements are numbers, it looks at a sample.
func (t *Tensor) digest(op string) uint64 {
	u := *t
	for u.form != single && u.v.r.isNest() {
		u = u.v.r.unwrapTensor(op, u)
	}
	switch {
	case u.form == single:
		return u.v.digest(op)
	case u.v.r.isTrace():
		return trace.Mix(trace.Mix(u.v.digest(op), uint64(u.at)), uint64(u.Len()))
	}
	return sampleDigest(u.cells(op))
}

func sampleDigest(values []float64) uint64 {
	const sample = 64
	hash := uint64(len(values))
	for i := 0; i < len(values); i += 1 + len(values)/sample {
		hash = trace.Mix(hash, numberDigest(values[i]))
	}
	return hash
}

func (t *tracer) digest(ref graph.Ref) uint64 {
	for r := graph.Ref(len(t.digests)); r <= ref; r++ {
		t.digests = append(t.digests, t.nodeDigest(r))
	}
	return t.digests[ref]
}

func (t *tracer) nodeDigest(r graph.Ref) uint64 {
	n := t.At(r)
	switch {
	case n.Kind == graph.Const:
		return numberDigest(n.Value())
	case n.Kind == graph.Block:
		return t.blockDigest(r)
	case n.Kind == graph.Take && t.isConstant(n.Args[0]):
		return uint64(n.Kind) // since where a constant is kept may differ between runs
	case n.Is(prims.Add):
		return t.digests[n.Args[0]] + t.digests[n.Args[1]]
	case n.Is(prims.Mul):
		return trace.Mix(0, trace.Mix(1, t.digests[n.Args[0]])+trace.Mix(1, t.digests[n.Args[1]]))
	case n.Kind == graph.Elem && len(t.blocks) > 0 && n.Args[0] == t.blocks[capturedVars]:
		return t.vars[n.Index()].digest(t.op)
	case n.Kind == graph.Elem && len(t.blocks) > 0 && n.Args[0] == t.blocks[capturedConsts]:
		return numberDigest(t.consts[n.Index()].v)
	}
	hash := trace.Mix(uint64(n.Kind), uint64(n.Op))
	if n.Kind == graph.Elem {
		hash = trace.Mix(hash, uint64(n.Index()))
	}
	for _, a := range n.Operands() {
		hash = trace.Mix(hash, t.digests[a])
	}
	return hash
}

func (t *tracer) blockDigest(r graph.Ref) uint64 {
	b := t.Block(r)
	if i := slices.Index(t.blocks, r); i >= firstTensorOperand {
		return trace.Mix(t.operands[i].digest(t.op), uint64(i)*(t.stepped>>i&1))
	} else if r == t.index && len(t.blocks) > 0 {
		return trace.Mix(0, 0)
	} else if r == t.left && len(t.blocks) > 0 {
		return trace.Mix(0, 1) // and not its number, which grows with each run of the map before it
	} else if t.IsGiven(t.At(r)) {
		return trace.Mix(1, uint64(r))
	}
	hash, operands := uint64(len(b.Operands)), b.Operands
	if b.Routine != nil {
		for _, c := range b.Routine.Name {
			hash = trace.Mix(hash, uint64(c))
		}
	} else if b.Buf == loop.NoBuffer && b.Call == nil {
		operands = operands[:len(operands)-1] // the inputs of a call, and then the guards so far
	}
	for i, a := range operands {
		if b.Routine == nil {
			hash = trace.Mix(hash, t.digests[a])
		} else if t.isConstant(a) {
			hash = trace.Mix(hash, sampleDigest(t.Program.Buffers[t.Buffer(a)].Values[b.Offsets[i]:][:b.Routine.Shapes[i].Size()]))
		} else {
			hash = trace.Mix(trace.Mix(hash, t.digests[a]), uint64(b.Offsets[i]))
		}
	}
	return hash
}

func (t *tracer) isConstant(block graph.Ref) bool {
	return t.IsGiven(t.At(block)) && t.Program.Buffers[t.Buffer(block)].Role == loop.Constant
}

// resultsDigest returns the digest of all that a body gives, or 0 if no merger will ask.
func (t *tracer) resultsDigest() (hash uint64) {
	if enclosingMerger() != nil {
		for _, ref := range t.refs {
			hash = trace.Mix(hash, t.digest(ref))
		}
	}
	return hash
}

// setDigest sets the digest of the block of a body's results, if that is new. The operands
// of the block would not do, as they include what a body has captured and not used.
func setDigest(block Var, hash uint64) {
	if r := block.r; r.isTrace() && hash != 0 {
		if ref := r.ref(r.trace.op, block); int(ref) >= len(r.trace.digests) {
			r.trace.digest(ref)
			r.trace.digests[ref] = hash
		}
	}
}
