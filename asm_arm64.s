//go:build !purego

#include "textflag.h"

#define DERIVS   R0
#define ADJOINTS R1
#define NPARAMS  R2
#define TAPEIDX  R3
#define TAPEVAL  R4
#define FLOOR    R5
#define NODE     R6  // the node in hand
#define EDGE     R7  // its first edge, once COUNT is taken off
#define COUNT    R8  // its edges still to do
#define IDX      R9  // the address of the next edge's source
#define VAL      R10 // the address of the next edge's partial
#define ONES     R11 // 1 in each half

#define ADJOINT  F0
#define ADJOINT2 V0.D2

// PROPAGATE adds the adjoint times the next edge's partial to its source.
#define PROPAGATE \
	MOVWU.P 4(IDX), R12            \
	FMOVD.P 8(VAL), F1             \
	FMOVD   (DERIVS)(R12<<3), F2   \
	FMADDD  ADJOINT, F2, F1, F2    \
	FMOVD   F2, (DERIVS)(R12<<3)

// BEGIN steps to the node's edges, and skips them if its adjoint is zero.
#define BEGIN \
	SUB   COUNT, EDGE                  \
	FMOVD (ADJOINTS)(NODE<<3), ADJOINT \
	FCMPD $(0.0), ADJOINT              \
	BEQ   next                         \
	ADD   EDGE<<2, TAPEIDX, IDX        \
	ADD   EDGE<<3, TAPEVAL, VAL

// func sweepSIMD(derivs, adjoints []float64, nparams, tapeidx []uint32, tapeval []float64, floor int) (nodes, edges int)
TEXT ·sweepSIMD(SB), NOSPLIT, $0-144
	MOVD derivs_base+0(FP), DERIVS
	MOVD adjoints_base+24(FP), ADJOINTS
	MOVD nparams_base+48(FP), NPARAMS
	MOVD nparams_len+56(FP), NODE
	MOVD tapeidx_base+72(FP), TAPEIDX
	MOVD tapeidx_len+80(FP), EDGE
	MOVD tapeval_base+96(FP), TAPEVAL
	MOVD floor+120(FP), FLOOR
	MOVD $0x100000001, ONES

next:
	SUBS  $1, NODE
	BLT   done
	MOVWU (NPARAMS)(NODE<<2), COUNT
	CBZ   COUNT, next
	CMP   $2, COUNT
	BHI   many
	BEGIN
	PROPAGATE
	TBNZ  $0, COUNT, next
	PROPAGATE
	B     next

many:
	SUB  COUNT, EDGE, R12
	CMP  FLOOR, R12
	BLT  done
	BEGIN
	VDUP V0.D[0], ADJOINT2

	// Four edges to consecutive slots are an axpy. Others may repeat a slot.
four:
	CMP    $4, COUNT
	BLT    rest
	SUB    $4, COUNT
	LDP    (IDX), (R13, R14)
	MOVWU  R13, R12
	ADD    $1, R12, R15
	ORR    R15<<32, R12, R15
	CMP    R15, R13
	ADD    ONES<<1, R15
	CCMP   EQ, R15, R14, $0
	BNE    scattered
	ADD    R12<<3, DERIVS, R12
	VLD1.P 32(VAL), [V1.D2, V2.D2]
	VLD1   (R12), [V3.D2, V4.D2]
	VFMLA  ADJOINT2, V1.D2, V3.D2
	VFMLA  ADJOINT2, V2.D2, V4.D2
	VST1   [V3.D2, V4.D2], (R12)
	ADD    $16, IDX
	B      four

scattered:
	PROPAGATE
	PROPAGATE
	PROPAGATE
	PROPAGATE
	B four

rest:
	CBZ COUNT, next
	PROPAGATE
	SUB $1, COUNT
	B   rest

done:
	ADD  $1, NODE
	MOVD NODE, nodes+128(FP)
	MOVD EDGE, edges+136(FP)
	RET
