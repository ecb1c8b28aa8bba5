//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "mask_amd64.h"

// Strides are in bytes.
#define TILE     DI  // the tile's first cell in c
#define C_ROW    R8
#define A0       SI  // the next element of row 0 of a
#define A3       R9  // and of row 3
#define A_ROW    R10
#define A_COL    R11
#define B        BX  // the next row of the panel
#define B_ROW    R12
#define PANEL    R13
#define ROWS     DX
#define COLS     R14 // the columns still to do
#define COUNT    CX
#define C        AX  // the row of the tile being written

// Row i of the tile is summed in Y(2i), its left half, and Y(2i+1).
#define LEFT       Y12 // the halves of a row of the panel
#define RIGHT      Y13
#define FACTOR     Y14 // an element of a, in every lane
#define LEFT_MASK  Y12 // once the sums are done
#define RIGHT_MASK Y13
#define OLD        Y14

// WIDE adds an element of a times the panel's row to a row of sums.
#define WIDE(element, left, right) \
	VBROADCASTSD element, FACTOR      \
	VFMADD231PD  LEFT, FACTOR, left   \
	VFMADD231PD  RIGHT, FACTOR, right

// NARROW is WIDE for a tile with no right half.
#define NARROW(element, left, right) \
	VBROADCASTSD element, FACTOR    \
	VFMADD231PD  LEFT, FACTOR, left

#define ROWS1(ROW) ROW((A0), Y0, Y1)
#define ROWS2(ROW) ROWS1(ROW); ROW((A0)(A_ROW*1), Y2, Y3)
#define ROWS3(ROW) ROWS2(ROW); ROW((A0)(A_ROW*2), Y4, Y5)
#define ROWS4(ROW) ROWS3(ROW); ROW((A3), Y6, Y7)
#define ROWS5(ROW) ROWS4(ROW); ROW((A3)(A_ROW*1), Y8, Y9)
#define ROWS6(ROW) ROWS5(ROW); ROW((A3)(A_ROW*2), Y10, Y11)

// SUM runs down the panel if the strip has this many rows.
#define SUM(rows, EACH, ROW, loop, otherwise) \
	CMPQ    ROWS, $rows  \
	JNE     otherwise    \
	PCALIGN $32          \
loop:                        \
	VMOVUPD (B), LEFT    \
	VMOVUPD 32(B), RIGHT \
	EACH(ROW)            \
	ADDQ    B_ROW, B     \
	ADDQ    A_COL, A0    \
	ADDQ    A_COL, A3    \
	DECQ    COUNT        \
	JNE     loop         \
	JMP     write        \
otherwise:

// These write a row of 8 cells, of 5 to 7, and of 1 to 4. Masked stores are
// slow on some processors, so each has as few as it can.
#define SET_WHOLE(left, right) \
	VMOVUPD left, (C)    \
	VMOVUPD right, 32(C)

#define ADD_WHOLE(left, right) \
	VADDPD (C), left, left     \
	VADDPD 32(C), right, right \
	SET_WHOLE(left, right)

#define SET_WIDE(left, right) \
	VMOVUPD    left, (C)                \
	VMASKMOVPD right, RIGHT_MASK, 32(C)

#define ADD_WIDE(left, right) \
	VMASKMOVPD 32(C), RIGHT_MASK, OLD \
	VADDPD     (C), left, left        \
	VADDPD     OLD, right, right      \
	SET_WIDE(left, right)

#define SET_NARROW(left, right) \
	VMASKMOVPD left, LEFT_MASK, (C)

#define ADD_NARROW(left, right) \
	VMASKMOVPD (C), LEFT_MASK, OLD \
	VADDPD     OLD, left, left     \
	SET_NARROW(left, right)

// NEXT_ROW leaves if the tile has only this many rows.
#define NEXT_ROW(rows) \
	CMPQ ROWS, $rows \
	JEQ  next        \
	ADDQ C_ROW, C

// WRITE applies one of the writers to each row of the tile.
#define WRITE(ROW) \
	MOVQ TILE, C             \
	ROW(Y0, Y1); NEXT_ROW(1) \
	ROW(Y2, Y3); NEXT_ROW(2) \
	ROW(Y4, Y5); NEXT_ROW(3) \
	ROW(Y6, Y7); NEXT_ROW(4) \
	ROW(Y8, Y9); NEXT_ROW(5) \
	ROW(Y10, Y11)            \
	JMP  next

#define ZERO(element, left, right) \
	VXORPD left, left, left    \
	VXORPD right, right, right

// func multiplyStripSIMD(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool)
TEXT ·multiplyStripSIMD(SB), NOSPLIT, $0-73
	MOVQ c_base+0(FP), TILE
	MOVQ stride+24(FP), C_ROW
	MOVQ a+32(FP), AX
	MOVQ Matrix_RowStride(AX), A_ROW
	MOVQ Matrix_ColStride(AX), A_COL
	MOVQ b+40(FP), AX
	MOVQ panels_data(AX), PANEL
	MOVQ panels_rowStride(AX), B_ROW
	MOVQ m+48(FP), ROWS
	MOVQ n+56(FP), COLS
	SHLQ $3, C_ROW
	SHLQ $3, A_ROW
	SHLQ $3, A_COL
	SHLQ $3, B_ROW

tile:
	MOVQ a+32(FP), AX
	MOVQ Matrix_Data(AX), A0
	LEAQ (A0)(A_ROW*2), A3
	ADDQ A_ROW, A3
	MOVQ PANEL, B
	MOVQ k+64(FP), COUNT
	ROWS6(ZERO)
	CMPQ COLS, $4
	JLE  narrow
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
	CMPQ COLS, $8
	JLT  partial
	CMPB add+72(FP), $0
	JNE  addWhole
	WRITE(SET_WHOLE)

addWhole:
	WRITE(ADD_WHOLE)

partial:
	LOAD_MASKS(COLS, LEFT_MASK, RIGHT_MASK)
	CMPQ COLS, $4
	JLE  writeNarrow
	CMPB add+72(FP), $0
	JNE  addWide
	WRITE(SET_WIDE)

addWide:
	WRITE(ADD_WIDE)

writeNarrow:
	CMPB add+72(FP), $0
	JNE  addNarrow
	WRITE(SET_NARROW)

addNarrow:
	WRITE(ADD_NARROW)

next:
	MOVQ b+40(FP), AX
	MOVQ panels_panelStride(AX), AX
	LEAQ (PANEL)(AX*8), PANEL
	ADDQ $64, TILE
	SUBQ $8, COLS
	JGT  tile
	VZEROUPPER
	RET
