//go:build (amd64 || arm64) && !purego

package jit

// enter calls generated code with a full tank of fuel, and returns its exit.
// The pointers escape, so they never point into a stack, which could move.
func enter(code uintptr, frame *uint64, row *int32) int

// enterLeaf calls a leaf, which stays reachable as an argument.
func enterLeaf(l *Leaf, cells *float64)
