//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Strides are in bytes.
#define TILE    R0  // the tile's first cell in c
#define C_ROW   R1
#define STRIP   R2
#define A       R3  // the next element of row 0 of a
#define A_COL   R4
#define A_ROW1  R5  // row i of a is this far after row 0
#define A_ROW2  R6
#define A_ROW3  R7
#define A_ROW4  R8
#define A_ROW5  R9
#define PANEL   R10
#define B_PANEL R11
#define B_NEXT  R12 // the next row of the panel
#define B_ROW   R13
#define ROWS    R14
#define COLS    R15 // the columns still to do
#define DEPTH   R16
#define ADDING  R17
#define COUNT   R19
#define C       R20 // the row of the tile being written
#define SUMS    R21 // that row's sums, when they are spilt
#define COL     R22

// V0 to V3 hold a row of the panel, and F4 to F6 elements of a. Row i of the
// tile is summed in V(8+4i) to V(11+4i).
#define ONES V7.D2

// FMLA_LANE is FMLA Vd.2D, Vn.2D, Vm.D[0], which the assembler lacks.
#define FMLA_LANE(m, n, d) WORD $(0x4fc01000 | (m)<<16 | (n)<<5 | (d))

// NARROW loads an element of a into register f, whose number is m. It adds that
// times the left half of the panel's row to the sums that start at V(d).
#define NARROW(element, f, m, d) \
	FMOVD element, f     \
	FMLA_LANE(m, 0, d)   \
	FMLA_LANE(m, 1, d+1)

// WIDE does the right half too.
#define WIDE(element, f, m, d) \
	NARROW(element, f, m, d) \
	FMLA_LANE(m, 2, d+2)     \
	FMLA_LANE(m, 3, d+3)

#define ROWS1(ROW) ROW((A), F4, 4, 8)
#define ROWS2(ROW) ROWS1(ROW); ROW((A)(A_ROW1), F5, 5, 12)
#define ROWS3(ROW) ROWS2(ROW); ROW((A)(A_ROW2), F6, 6, 16)
#define ROWS4(ROW) ROWS3(ROW); ROW((A)(A_ROW3), F4, 4, 20)
#define ROWS5(ROW) ROWS4(ROW); ROW((A)(A_ROW4), F5, 5, 24)
#define ROWS6(ROW) ROWS5(ROW); ROW((A)(A_ROW5), F6, 6, 28)

// SUM runs down the panel if the strip has this many rows.
#define SUM(rows, EACH, ROW, loop, otherwise) \
	CMP    $rows, ROWS                                   \
	BNE    otherwise                                     \
loop:                                                        \
	VLD1.P (B_NEXT)(B_ROW), [V0.D2, V1.D2, V2.D2, V3.D2] \
	EACH(ROW)                                            \
	ADD    A_COL, A                                      \
	SUBS   $1, COUNT                                     \
	BNE    loop                                          \
	B      write                                         \
otherwise:

// TILE_ROWS applies a macro to the number and the four registers of each row.
#define TILE_ROWS(ROW) \
	ROW(1, V8, V9, V10, V11)   \
	ROW(2, V12, V13, V14, V15) \
	ROW(3, V16, V17, V18, V19) \
	ROW(4, V20, V21, V22, V23) \
	ROW(5, V24, V25, V26, V27) \
	ROW(6, V28, V29, V30, V31)

#define ZERO(row, w, x, y, z) \
	VMOVI $0, w.B16 \
	VMOVI $0, x.B16 \
	VMOVI $0, y.B16 \
	VMOVI $0, z.B16

// SET_WHOLE writes a row, and leaves if it is the last.
#define SET_WHOLE(row, w, x, y, z) \
	VST1.P [w.D2, x.D2, y.D2, z.D2], (C)(C_ROW) \
	CMP    $row, ROWS                           \
	BEQ    next

// ADD_WHOLE multiplies by one because the assembler lacks a vector addition.
#define ADD_WHOLE(row, w, x, y, z) \
	VLD1  (C), [V0.D2, V1.D2, V2.D2, V3.D2] \
	VFMLA ONES, V0.D2, w.D2                 \
	VFMLA ONES, V1.D2, x.D2                 \
	VFMLA ONES, V2.D2, y.D2                 \
	VFMLA ONES, V3.D2, z.D2                 \
	SET_WHOLE(row, w, x, y, z)

#define SPILL(row, w, x, y, z) \
	VST1.P [w.D2, x.D2, y.D2, z.D2], 64(SUMS)

// func multiplyStripSIMD(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool)
TEXT ·multiplyStripSIMD(SB), 0, $384-73
	MOVD  c_base+0(FP), TILE
	MOVD  stride+24(FP), C_ROW
	MOVD  a+32(FP), A
	MOVD  Matrix_Data(A), STRIP
	MOVD  Matrix_RowStride(A), A_ROW1
	MOVD  Matrix_ColStride(A), A_COL
	MOVD  b+40(FP), B_NEXT
	MOVD  panels_data(B_NEXT), PANEL
	MOVD  panels_rowStride(B_NEXT), B_ROW
	MOVD  panels_panelStride(B_NEXT), B_PANEL
	MOVD  m+48(FP), ROWS
	MOVD  n+56(FP), COLS
	MOVD  k+64(FP), DEPTH
	MOVBU add+72(FP), ADDING
	LSL   $3, C_ROW
	LSL   $3, A_ROW1
	LSL   $3, A_COL
	LSL   $3, B_ROW
	LSL   $3, B_PANEL
	ADD   A_ROW1, A_ROW1, A_ROW2
	ADD   A_ROW1, A_ROW2, A_ROW3
	ADD   A_ROW1, A_ROW3, A_ROW4
	ADD   A_ROW1, A_ROW4, A_ROW5
	FMOVD $(1.0), F7
	VDUP  V7.D[0], ONES

tile:
	MOVD STRIP, A
	MOVD PANEL, B_NEXT
	MOVD DEPTH, COUNT
	TILE_ROWS(ZERO)
	CMP  $4, COLS
	BLE  narrow
	SUM(6, ROWS6, WIDE, wide6, wideBelow6)
	SUM(5, ROWS5, WIDE, wide5, wideBelow5)
	SUM(4, ROWS4, WIDE, wide4, wideBelow4)
	SUM(3, ROWS3, WIDE, wide3, wideBelow3)
	SUM(2, ROWS2, WIDE, wide2, wideBelow2)
	SUM(1, ROWS1, WIDE, wide1, wideBelow1)

narrow:
	SUM(6, ROWS6, NARROW, narrow6, narrowBelow6)
	SUM(5, ROWS5, NARROW, narrow5, narrowBelow5)
	SUM(4, ROWS4, NARROW, narrow4, narrowBelow4)
	SUM(3, ROWS3, NARROW, narrow3, narrowBelow3)
	SUM(2, ROWS2, NARROW, narrow2, narrowBelow2)
	SUM(1, ROWS1, NARROW, narrow1, narrowBelow1)

write:
	MOVD TILE, C
	CMP  $8, COLS
	BLT  partial
	CBNZ ADDING, addWhole
	TILE_ROWS(SET_WHOLE)

addWhole:
	TILE_ROWS(ADD_WHOLE)

next:
	ADD  B_PANEL, PANEL
	ADD  $64, TILE
	SUBS $8, COLS
	BGT  tile
	RET

	// There are no masked stores, so a partial tile goes by way of the stack.
partial:
	MOVD $sums-384(SP), SUMS
	TILE_ROWS(SPILL)
	SUB  $384, SUMS

partialRow:
	MOVD ZR, COL

cell:
	FMOVD (SUMS)(COL<<3), F0
	CBZ   ADDING, store
	FMOVD (C)(COL<<3), F1
	FADDD F1, F0

store:
	FMOVD F0, (C)(COL<<3)
	ADD   $1, COL
	CMP   COLS, COL
	BLT   cell
	ADD   $64, SUMS
	ADD   C_ROW, C
	SUBS  $1, ROWS
	BNE   partialRow
	RET
