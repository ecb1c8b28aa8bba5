package vmath

import "github.com/ad/ad/prims"

// Lower builds op applied to args. It returns false, having built nothing, for
// a primitive that has no vector form and must be computed in Go.
func Lower(b Builder, op prims.Op, args ...Value) (Value, bool) {
	switch op {
	case prims.Add:
		return b.Op(Add, args...), true
	case prims.Mul:
		return b.Op(Mul, args...), true
	}
	return 0, false
}
