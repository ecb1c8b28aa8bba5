// Package graph is flat scalar SSA with hash-consing. A whole trace is a
// graph, and so is the body of each loop recovered from it.
package graph

import (
	"math"

	"github.com/ad/ad/prims"
)

// A Ref is the position of a node in its graph. Operands precede their users.
type Ref int32

// None is the absent Ref.
const None Ref = -1

// A Kind says what a node computes.
type Kind uint8

// The kinds of node.
const (
	Const Kind = iota // Value()
	Prim              // Op of the operands

	// In traces.
	Block // array number Index(); its operands are kept beside the graph
	Elem  // element Index() of the Block that is its operand
	Take  // the element of a Block, operand 0, at the position operand 1
	Guard // the smaller of its operands, which are never NaN

	// In loop bodies.
	Load    // the loop's read number Index(), displaced by the operand if it has one
	Carried // what carry number Index() brings into the lane
)

// A Node is one operation. Fields that it does not use are zero.
type Node struct {
	Kind   Kind
	Op     prims.Op
	N      uint8 // how many of Args are operands; the rest are payload
	Finite bool  // for a Load: it is never infinite or NaN
	Args   [prims.MaxArity]Ref
}

// Operands returns the nodes that n uses.
func (n *Node) Operands() []Ref { return n.Args[:n.N] }

// Index returns the number that a Block, Elem, Load or Carried node holds.
func (n *Node) Index() int32 { return int32(n.Args[2]) }

// SetIndex changes the number that Index returns.
func (n *Node) SetIndex(index int32) { n.Args[2] = Ref(index) }

// Displacement returns the operand of a Load, or None.
func (n *Node) Displacement() Ref {
	if n.N == 0 {
		return None
	}
	return n.Args[0]
}

// Value returns the value of a Const node.
func (n *Node) Value() float64 {
	return math.Float64frombits(uint64(uint32(n.Args[1]))<<32 | uint64(uint32(n.Args[2])))
}

// chainMark, in place of a third operand, marks a product as a step of the chain rule.
const chainMark Ref = 1

// InChain reports whether n is a product that [Graph.Reverse] made. A sum may absorb
// that, as in the tape's sweep, where it would have to round one of the user's.
func (n *Node) InChain() bool { return isProduct(n.Op) && n.Kind == Prim && n.Args[2] == chainMark }

func isProduct(op prims.Op) bool { return op == prims.Mul || op == prims.MulZero }

// Is reports whether n applies op.
func (n *Node) Is(op prims.Op) bool { return n.Kind == Prim && n.Op == op }

// Differentiable reports whether a derivative flows through operand i.
func (n *Node) Differentiable(i int) bool { return n.Kind == Prim && n.Op.Differentiable(i) }

// Cost estimates the work of n in additions.
func (n *Node) Cost() int {
	if n.Kind != Prim {
		return 0
	}
	switch n.Op {
	case prims.Add, prims.Sub, prims.Mul, prims.MulZero, prims.MulEitherZero, prims.MulAdd, prims.Neg, prims.Abs,
		prims.Square, prims.Min, prims.Max, prims.Step, prims.Less, prims.Equal, prims.Where, prims.StopGradient,
		prims.Copysign, prims.RoundToEven:
		return 1
	case prims.Floor, prims.Ceil, prims.Trunc, prims.Round:
		return 4
	case prims.Div, prims.Recip, prims.Sqrt, prims.Mod, prims.Remainder, prims.Logb:
		return 8
	}
	return ElementaryCost
}

// ElementaryCost is the Cost of an elementary function, such as exp.
const ElementaryCost = 30

// PrimNode returns the node that applies op. Operands past its arity are ignored.
func PrimNode(op prims.Op, args [prims.MaxArity]Ref) Node {
	n := Node{Kind: Prim, Op: op, N: uint8(op.Arity())}
	copy(n.Args[:n.N], args[:])
	return n
}

// IndexNode returns a node of the given kind that holds a number, and has an
// operand unless that is None.
func IndexNode(kind Kind, operand Ref, index int32) Node {
	if operand == None {
		return Node{Kind: kind, Args: [3]Ref{2: Ref(index)}}
	}
	return Node{Kind: kind, N: 1, Args: [3]Ref{operand, 0, Ref(index)}}
}

// A Graph is a growing list of nodes. The zero Graph is empty.
type Graph struct {
	nodes pages[Node]
	n     Ref
	known nodeSet // those that were interned
}

// Len returns the number of nodes, which is also the Ref of the next.
func (g *Graph) Len() Ref { return g.n }

// At returns a node. The pointer is valid until the graph grows.
func (g *Graph) At(r Ref) *Node { return &g.nodes.all[r>>pageBits][r&(pageLen-1)] }

// Reset empties the graph and keeps some of its memory.
func (g *Graph) Reset() {
	g.nodes.reset()
	g.known.reset()
	g.n = 0
}

// Append adds a node without looking for an equal one.
func (g *Graph) Append(n Node) Ref { return g.append(n.fields()) }

// AppendPrim is Append for the node that [Graph.Prim] would add.
func (g *Graph) AppendPrim(op prims.Op, a, b, c Ref) Ref { return g.append(primFields(op, a, b, c)) }

func (g *Graph) append(f fields) Ref {
	if g.n == g.nodes.room {
		g.nodes.grow()
	}
	g.At(g.n).set(f)
	g.n++
	return g.n - 1
}
