//go:build !purego

#include "textflag.h"

#define CELLS    DI
#define COUNTS   SI
#define SOURCES  R8
#define PARTIALS R9
#define WORK     R10
#define NODES    R11
#define CURSOR   R12
#define NODE     CX
#define EDGE     DX
#define COUNT    BX

// The cells of the node in hand.
#define LOW  Y0
#define HIGH Y1

#define PARTIAL   Y2
#define ZERO      Y5
#define MAGNITUDE Y6 // every bit but the sign

// CHARGE takes the node's cost from WORK, and leaves the loop if it is too much.
#define CHARGE \
	SUBQ COUNT, WORK \
	DECQ WORK        \
	JLT  done

// LOAD_EDGE loads the partial of edge e, and into AX the offset of its source's cells.
#define LOAD_EDGE(e) \
	MOVL         (SOURCES)(e*4), AX      \
	SHLQ         $6, AX                  \
	VBROADCASTSD (PARTIALS)(e*8), PARTIAL

// func forwardSIMD(cells []float64, l List, from position, work int) (to position)
TEXT ·forwardSIMD(SB), NOSPLIT, $0-136
	MOVQ cells_base+0(FP), CELLS
	MOVQ l_Counts_base+24(FP), COUNTS
	MOVQ l_Counts_len+32(FP), NODES
	MOVQ l_Sources_base+48(FP), SOURCES
	MOVQ l_Partials_base+72(FP), PARTIALS
	MOVQ from_node+96(FP), NODE
	MOVQ from_edge+104(FP), EDGE
	MOVQ work+112(FP), WORK
	JMP  test

node:
	MOVL   (COUNTS)(NODE*4), COUNT
	CHARGE
	VXORPD LOW, LOW, LOW
	VXORPD HIGH, HIGH, HIGH
	TESTQ  COUNT, COUNT
	JEQ    store

edge:
	LOAD_EDGE(EDGE)
	VFMADD231PD (CELLS)(AX*1), PARTIAL, LOW
	VFMADD231PD 32(CELLS)(AX*1), PARTIAL, HIGH
	INCQ        EDGE
	DECQ        COUNT
	JNE         edge

store:
	MOVQ    NODE, AX
	SHLQ    $6, AX
	VMOVUPD LOW, (CELLS)(AX*1)
	VMOVUPD HIGH, 32(CELLS)(AX*1)
	INCQ    NODE

test:
	CMPQ NODE, NODES
	JLT  node

done:
	MOVQ NODE, to_node+120(FP)
	MOVQ EDGE, to_edge+128(FP)
	VZEROUPPER
	RET

// func backwardSIMD(cells []float64, l List, from position, work int) (to position)
TEXT ·backwardSIMD(SB), NOSPLIT, $0-136
	MOVQ     cells_base+0(FP), CELLS
	MOVQ     l_Counts_base+24(FP), COUNTS
	MOVQ     l_Sources_base+48(FP), SOURCES
	MOVQ     l_Partials_base+72(FP), PARTIALS
	MOVQ     from_node+96(FP), NODE
	MOVQ     from_edge+104(FP), EDGE
	MOVQ     work+112(FP), WORK
	VXORPD   ZERO, ZERO, ZERO
	VPCMPEQQ MAGNITUDE, MAGNITUDE, MAGNITUDE
	VPSRLQ   $1, MAGNITUDE, MAGNITUDE

node:
	TESTQ   NODE, NODE
	JEQ     done
	MOVL    -4(COUNTS)(NODE*4), COUNT
	CHARGE
	DECQ    NODE
	TESTQ   COUNT, COUNT
	JEQ     node
	SUBQ    COUNT, EDGE
	MOVQ    NODE, AX
	SHLQ    $6, AX
	VMOVUPD (CELLS)(AX*1), LOW
	VMOVUPD 32(CELLS)(AX*1), HIGH
	VORPD   LOW, HIGH, Y3
	VPTEST  MAGNITUDE, Y3
	JEQ     node
	VMOVUPD ZERO, (CELLS)(AX*1)
	VMOVUPD ZERO, 32(CELLS)(AX*1)
	MOVQ    EDGE, CURSOR

edge:
	LOAD_EDGE(CURSOR)
	VMOVUPD     (CELLS)(AX*1), Y3
	VMOVUPD     32(CELLS)(AX*1), Y4
	VFMADD231PD LOW, PARTIAL, Y3
	VFMADD231PD HIGH, PARTIAL, Y4
	VMOVUPD     Y3, (CELLS)(AX*1)
	VMOVUPD     Y4, 32(CELLS)(AX*1)
	INCQ        CURSOR
	DECQ        COUNT
	JNE         edge
	JMP         node

done:
	MOVQ NODE, to_node+120(FP)
	MOVQ EDGE, to_edge+128(FP)
	VZEROUPPER
	RET
