//go:build !purego

#include "textflag.h"

#define CELLS    R0
#define COUNTS   R1
#define SOURCES  R2
#define PARTIALS R3
#define WORK     R4
#define NODES    R5
#define NODE     R6
#define EDGE     R7
#define COUNT    R8
#define CURSOR   R9
#define ADDRESS  R10

#define OWN     [V0.D2, V1.D2, V2.D2, V3.D2] // the cells of the node in hand
#define SOURCE  [V4.D2, V5.D2, V6.D2, V7.D2]
#define PARTIAL V16.D2

// CHARGE takes the node's cost from WORK, and leaves the loop if it is too much.
#define CHARGE \
	SUB  COUNT, WORK \
	SUBS $1, WORK    \
	BLT  done

// LOAD_EDGE loads the partial of edge e, and the address and the cells of its source.
#define LOAD_EDGE(e) \
	ADD   e<<3, PARTIALS, R11        \
	VLD1R (R11), [PARTIAL]           \
	MOVWU (SOURCES)(e<<2), ADDRESS   \
	ADD   ADDRESS<<6, CELLS, ADDRESS \
	VLD1  (ADDRESS), SOURCE

// func forwardSIMD(cells []float64, l List, from position, work int) (to position)
TEXT ·forwardSIMD(SB), NOSPLIT, $0-136
	MOVD cells_base+0(FP), CELLS
	MOVD l_Counts_base+24(FP), COUNTS
	MOVD l_Counts_len+32(FP), NODES
	MOVD l_Sources_base+48(FP), SOURCES
	MOVD l_Partials_base+72(FP), PARTIALS
	MOVD from_node+96(FP), NODE
	MOVD from_edge+104(FP), EDGE
	MOVD work+112(FP), WORK

node:
	CMP   NODES, NODE
	BGE   done
	MOVWU (COUNTS)(NODE<<2), COUNT
	CHARGE
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16
	CBZ   COUNT, store

edge:
	LOAD_EDGE(EDGE)
	VFMLA PARTIAL, V4.D2, V0.D2
	VFMLA PARTIAL, V5.D2, V1.D2
	VFMLA PARTIAL, V6.D2, V2.D2
	VFMLA PARTIAL, V7.D2, V3.D2
	ADD   $1, EDGE
	SUBS  $1, COUNT
	BNE   edge

store:
	ADD  NODE<<6, CELLS, ADDRESS
	VST1 OWN, (ADDRESS)
	ADD  $1, NODE
	B    node

done:
	MOVD NODE, to_node+120(FP)
	MOVD EDGE, to_edge+128(FP)
	RET

// func backwardSIMD(cells []float64, l List, from position, work int) (to position)
TEXT ·backwardSIMD(SB), NOSPLIT, $0-136
	MOVD cells_base+0(FP), CELLS
	MOVD l_Counts_base+24(FP), COUNTS
	MOVD l_Sources_base+48(FP), SOURCES
	MOVD l_Partials_base+72(FP), PARTIALS
	MOVD from_node+96(FP), NODE
	MOVD from_edge+104(FP), EDGE
	MOVD work+112(FP), WORK

node:
	CBZ   NODE, done
	SUB   $1, NODE, R11
	MOVWU (COUNTS)(R11<<2), COUNT
	CHARGE
	MOVD  R11, NODE
	CBZ   COUNT, node
	SUB   COUNT, EDGE
	ADD   NODE<<6, CELLS, ADDRESS
	VLD1  (ADDRESS), OWN
	VORR  V0.B16, V1.B16, V4.B16
	VORR  V2.B16, V3.B16, V5.B16
	VORR  V4.B16, V5.B16, V4.B16
	VMOV  V4.D[0], R11
	VMOV  V4.D[1], R12
	ORR   R11, R12
	LSL   $1, R12 // drops the signs
	CBZ   R12, node
	STP   (ZR, ZR), (ADDRESS)
	STP   (ZR, ZR), 16(ADDRESS)
	STP   (ZR, ZR), 32(ADDRESS)
	STP   (ZR, ZR), 48(ADDRESS)
	MOVD  EDGE, CURSOR

edge:
	LOAD_EDGE(CURSOR)
	VFMLA PARTIAL, V0.D2, V4.D2
	VFMLA PARTIAL, V1.D2, V5.D2
	VFMLA PARTIAL, V2.D2, V6.D2
	VFMLA PARTIAL, V3.D2, V7.D2
	VST1  SOURCE, (ADDRESS)
	ADD   $1, CURSOR
	SUBS  $1, COUNT
	BNE   edge
	B     node

done:
	MOVD NODE, to_node+120(FP)
	MOVD EDGE, to_edge+128(FP)
	RET
