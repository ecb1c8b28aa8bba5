//go:build !(amd64 || arm64) || purego

package jit

// enter is out of reach here, because Compile makes no back end.
func enter(uintptr, *uint64, *int32) int { panic("jit: no machine code in this build") }

func enterLeaf(*Leaf, *float64) { panic("jit: no machine code in this build") }
