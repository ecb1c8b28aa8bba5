//go:build !purego

#include "funcdata.h"
#include "go_asm.h"

// func enter(code uintptr, frame *uint64, row *int32) int
TEXT ·enter(SB), 0, $8-32
	NO_LOCAL_POINTERS
	MOVQ code+0(FP), AX
	MOVQ frame+8(FP), DI
	MOVQ row+16(FP), SI
	MOVQ $const_fuel, BX
	CALL AX
	MOVQ AX, ret+24(FP)
	RET

// func enterLeaf(l *Leaf, cells *float64)
TEXT ·enterLeaf(SB), 0, $8-16
	NO_LOCAL_POINTERS
	MOVQ l+0(FP), BX
	MOVQ Leaf_entry(BX), AX
	MOVQ Leaf_frame(BX), DI
	MOVQ cells+8(FP), SI
	CALL AX
	RET
