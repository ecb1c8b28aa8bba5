//go:build !purego

#include "textflag.h"
#include "mask_amd64.h"

#define DST    DI
#define SRC    SI
#define STRIDE DX // in bytes
#define ROWS   BX // the rows still to do
#define COLS   R8

#define LEFT_MASK  Y2
#define RIGHT_MASK Y3

// func packRowsSIMD(dst, src []float64, stride, rows, cols int)
TEXT ·packRowsSIMD(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DST
	MOVQ src_base+24(FP), SRC
	MOVQ stride+48(FP), STRIDE
	MOVQ rows+56(FP), ROWS
	MOVQ cols+64(FP), COLS
	SHLQ $3, STRIDE
	LOAD_MASKS(COLS, LEFT_MASK, RIGHT_MASK)

	// Rows may be too far apart for the processor to predict, so this fetches
	// for the panel after next. A prefetch cannot fault.
row:
	PREFETCHT1 128(SRC)
	VMASKMOVPD (SRC), LEFT_MASK, Y0
	VMASKMOVPD 32(SRC), RIGHT_MASK, Y1
	VMOVUPD    Y0, (DST)
	VMOVUPD    Y1, 32(DST)
	ADDQ       STRIDE, SRC
	ADDQ       $64, DST
	DECQ       ROWS
	JNE        row
	VZEROUPPER
	RET

// Column j is this many bytes after column 0.
#define COL0 AX
#define COL1 R9
#define COL2 R10
#define COL3 R11
#define COL4 R12
#define COL5 R13
#define COL6 R14
#define COL7 CX

// LOCATE sets the offset of column j, which repeats the one before if there is
// no such column.
#define LOCATE(j, before, col) \
	LEAQ    (before)(STRIDE*1), col \
	CMPQ    COLS, $j                \
	CMOVQLE before, col

// TWO_ROWS transposes two cells of each of four columns.
#define TWO_ROWS(w, x, y, z, offset) \
	VMOVUPD     (SRC)(w*1), X0         \
	VMOVUPD     (SRC)(x*1), X1         \
	VINSERTF128 $1, (SRC)(y*1), Y0, Y0 \
	VINSERTF128 $1, (SRC)(z*1), Y1, Y1 \
	VUNPCKLPD   Y1, Y0, Y2             \
	VUNPCKHPD   Y1, Y0, Y3             \
	VMOVUPD     Y2, (offset)(DST)      \
	VMOVUPD     Y3, (offset+64)(DST)

// ONE_ROW copies one cell of each of two columns.
#define ONE_ROW(x, y, offset) \
	VMOVSD  (SRC)(x*1), X0     \
	VMOVHPD (SRC)(y*1), X0, X0 \
	VMOVUPD X0, (offset)(DST)

// func packColumnsSIMD(dst, src []float64, stride, rows, cols int)
TEXT ·packColumnsSIMD(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DST
	MOVQ src_base+24(FP), SRC
	MOVQ stride+48(FP), STRIDE
	MOVQ rows+56(FP), ROWS
	MOVQ cols+64(FP), COLS
	SHLQ $3, STRIDE
	XORQ COL0, COL0
	LOCATE(1, COL0, COL1)
	LOCATE(2, COL1, COL2)
	LOCATE(3, COL2, COL3)
	LOCATE(4, COL3, COL4)
	LOCATE(5, COL4, COL5)
	LOCATE(6, COL5, COL6)
	LOCATE(7, COL6, COL7)
	JMP  next

two:
	TWO_ROWS(COL0, COL1, COL2, COL3, 0)
	TWO_ROWS(COL4, COL5, COL6, COL7, 32)
	ADDQ $16, SRC
	ADDQ $128, DST

next:
	SUBQ  $2, ROWS
	JGE   two
	TESTQ $1, ROWS
	JEQ   done
	ONE_ROW(COL0, COL1, 0)
	ONE_ROW(COL2, COL3, 16)
	ONE_ROW(COL4, COL5, 32)
	ONE_ROW(COL6, COL7, 48)

done:
	VZEROUPPER
	RET
