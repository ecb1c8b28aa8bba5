// Package vmath writes the primitives in terms of a few machine operations,
// once for every architecture.
package vmath

import "github.com/ad/ad/prims"

// A Value is a vector of 64-bit lanes held by a Builder.
type Value int32

// An Op is a lane-wise machine operation on operands a, b and c. Arithmetic
// rounds as IEEE 754 says, and is never fused or reordered. A mask has all
// bits set or all clear in each lane.
type Op uint8

// The machine operations. Each is one or two instructions in AVX2 and in NEON.
const (
	Add        Op = iota // a + b
	Sub                  // a − b
	Mul                  // a · b
	Div                  // a / b
	Sqrt                 // √a
	MulAdd               // a·b + c, rounded once
	MulSub               // a·b − c, rounded once
	NegMulAdd            // c − a·b, rounded once
	Round                // a to the nearest whole number, ties to even
	Smaller              // a if a < b, else b: so b if either is NaN
	Larger               // a if a > b, else b: so b if either is NaN
	And                  // a & b
	AndNot               // a &^ b
	Or                   // a | b
	Xor                  // a ^ b
	Less                 // the mask a < b
	LessEq               // the mask a ≤ b
	Equal                // the mask a == b
	NotEqual             // the mask a != b, which is set for NaN
	Select               // b where the mask a is set, else c
	AddInt               // a + b as uint64
	SubInt               // a − b as uint64
	ShiftLeft            // a << n as uint64; see Builder.Shift
	ShiftRight           // a >> n as uint64; see Builder.Shift
)

// A Builder records machine operations. It merges repeated ones and drops the
// unused, so functions share work by building the same expression.
type Builder interface {
	// Bits returns a constant with the given bits in every lane.
	Bits(bits uint64) Value
	// Op applies any operation but a shift.
	Op(op Op, args ...Value) Value
	// Shift applies ShiftLeft or ShiftRight, with n from 1 to 63.
	Shift(op Op, a Value, n uint8) Value
	// Patch returns fast, except that lanes where the mask is set get
	// op.Eval(args...). If any is set, the code exits to Go, which is slow.
	Patch(fast, mask Value, op prims.Op, args ...Value) Value
}
