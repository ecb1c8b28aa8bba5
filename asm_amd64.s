//go:build !purego

#include "textflag.h"

#define DERIVS   DI
#define ADJOINTS SI
#define NPARAMS  R8
#define TAPEIDX  R9
#define TAPEVAL  R10
#define FLOOR    R11
#define NODE     CX // the node in hand
#define EDGE     DX // its first edge, once COUNT is taken off
#define COUNT    BX // its number of edges
#define CURSOR   R12
#define END      R13
#define PAIRBITS R14 // the bits of PAIR

#define ADJOINT  X0
#define ADJOINT4 Y0
#define PAIR     X3 // the latest adjoint of a node with two edges that was not zero
#define RAMP     Y7

// PROPAGATE adds an adjoint times the partial of edge e+k to its source.
#define PROPAGATE(adjoint, e, k) \
	MOVL        (4*k)(TAPEIDX)(e*4), AX          \
	VMOVSD      (8*k)(TAPEVAL)(e*8), X1          \
	VFMADD213SD (DERIVS)(AX*8), adjoint, X1      \
	VMOVSD      X1, (DERIVS)(AX*8)

// LOAD_ADJOINT skips the node if its adjoint is +0 or -0.
#define LOAD_ADJOINT \
	MOVQ   (ADJOINTS)(NODE*8), AX      \
	VMOVSD (ADJOINTS)(NODE*8), ADJOINT \
	ADDQ   AX, AX                      \
	JEQ    next

DATA ramp<>+0(SB)/8, $0x0000000100000000
DATA ramp<>+8(SB)/8, $0x0000000300000002
DATA ramp<>+16(SB)/8, $0x0000000500000004
DATA ramp<>+24(SB)/8, $0x0000000700000006
GLOBL ramp<>(SB), RODATA|NOPTR, $32

// func sweepSIMD(derivs, adjoints []float64, nparams, tapeidx []uint32, tapeval []float64, floor int) (nodes, edges int)
TEXT ·sweepSIMD(SB), NOSPLIT, $0-144
	MOVQ    derivs_base+0(FP), DERIVS
	MOVQ    adjoints_base+24(FP), ADJOINTS
	MOVQ    nparams_base+48(FP), NPARAMS
	MOVQ    nparams_len+56(FP), NODE
	MOVQ    tapeidx_base+72(FP), TAPEIDX
	MOVQ    tapeidx_len+80(FP), EDGE
	MOVQ    tapeval_base+96(FP), TAPEVAL
	MOVQ    floor+120(FP), FLOOR
	VMOVDQU ramp<>(SB), RAMP
	MOVQ    $1, PAIRBITS // any number but zero
	VMOVQ   PAIRBITS, PAIR
	JMP     next

	PCALIGN $64

one:
	DECQ EDGE
	LOAD_ADJOINT
	PROPAGATE(ADJOINT, EDGE, 0)

next:
	DECQ NODE
	JLT  done

dispatch:
	MOVL (NPARAMS)(NODE*4), COUNT
	CMPL COUNT, $1
	JEQ  one
	CMPL COUNT, $2
	JNE  many
	SUBQ $2, EDGE

	// A sum passes its adjoint down unchanged. Finding it in PAIR already lets
	// the processor run ahead, where a load would wait for the last node's store.
	MOVQ   (ADJOINTS)(NODE*8), AX
	CMPQ   AX, PAIRBITS
	JEQ    two
	LEAQ   (AX)(AX*1), COUNT
	TESTQ  COUNT, COUNT
	JEQ    next
	MOVQ   AX, PAIRBITS
	VMOVSD (ADJOINTS)(NODE*8), PAIR

two:
	PROPAGATE(PAIR, EDGE, 0)
	PROPAGATE(PAIR, EDGE, 1)
	DECQ NODE
	JGE  dispatch

done:
	INCQ NODE
	MOVQ NODE, nodes+128(FP)
	MOVQ EDGE, edges+136(FP)
	VZEROUPPER
	RET

many:
	JCS  next // no edges
	MOVQ EDGE, END
	MOVQ EDGE, CURSOR
	SUBQ COUNT, CURSOR
	CMPQ CURSOR, FLOOR
	JLT  done
	MOVQ CURSOR, EDGE
	LOAD_ADJOINT
	SUBQ $8, COUNT
	JLT  rest
	VBROADCASTSD ADJOINT, ADJOINT4

	// Eight edges to consecutive slots are an axpy. Others may repeat a slot.
eight:
	VPBROADCASTD (TAPEIDX)(CURSOR*4), Y1
	VPADDD       RAMP, Y1, Y1
	VPCMPEQD     (TAPEIDX)(CURSOR*4), Y1, Y1
	VPMOVMSKB    Y1, AX
	INCL         AX
	JNE          scattered
	MOVL         (TAPEIDX)(CURSOR*4), AX
	VMOVUPD      (TAPEVAL)(CURSOR*8), Y1
	VMOVUPD      32(TAPEVAL)(CURSOR*8), Y2
	VFMADD213PD  (DERIVS)(AX*8), ADJOINT4, Y1
	VFMADD213PD  32(DERIVS)(AX*8), ADJOINT4, Y2
	VMOVUPD      Y1, (DERIVS)(AX*8)
	VMOVUPD      Y2, 32(DERIVS)(AX*8)

advance:
	ADDQ $8, CURSOR
	SUBQ $8, COUNT
	JGE  eight

rest:
	CMPQ CURSOR, END
	JEQ  next
	PROPAGATE(ADJOINT, CURSOR, 0)
	INCQ CURSOR
	JMP  rest

scattered:
	PROPAGATE(ADJOINT, CURSOR, 0)
	PROPAGATE(ADJOINT, CURSOR, 1)
	PROPAGATE(ADJOINT, CURSOR, 2)
	PROPAGATE(ADJOINT, CURSOR, 3)
	PROPAGATE(ADJOINT, CURSOR, 4)
	PROPAGATE(ADJOINT, CURSOR, 5)
	PROPAGATE(ADJOINT, CURSOR, 6)
	PROPAGATE(ADJOINT, CURSOR, 7)
	JMP advance
