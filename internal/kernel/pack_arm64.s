//go:build !purego

#include "textflag.h"

#define DST    R0
#define SRC    R1
#define STRIDE R2 // in bytes
#define ROWS   R3 // the rows still to do
#define COLS   R4
#define FROM   R5
#define TO     R6

// func packRowsSIMD(dst, src []float64, stride, rows, cols int)
TEXT ·packRowsSIMD(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), DST
	MOVD src_base+24(FP), SRC
	MOVD stride+48(FP), STRIDE
	MOVD rows+56(FP), ROWS
	MOVD cols+64(FP), COLS
	LSL  $3, STRIDE
	CMP  $8, COLS
	BLT  partial

whole:
	VLD1.P (SRC)(STRIDE), [V0.D2, V1.D2, V2.D2, V3.D2]
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(DST)
	SUBS   $1, ROWS
	BNE    whole
	RET

partial:
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16

	// Zero the row, then copy four, two and one cells as the bits of COLS say.
row:
	MOVD   SRC, FROM
	MOVD   DST, TO
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(DST)
	TBZ    $2, COLS, two
	VLD1.P 32(FROM), [V0.D2, V1.D2]
	VST1.P [V0.D2, V1.D2], 32(TO)

two:
	TBZ    $1, COLS, one
	VLD1.P 16(FROM), [V0.D2]
	VST1.P [V0.D2], 16(TO)

one:
	TBZ   $0, COLS, next
	FMOVD (FROM), F0
	FMOVD F0, (TO)

next:
	ADD  STRIDE, SRC
	SUBS $1, ROWS
	BNE  row
	RET

// The next cell of each column.
#define COL0 SRC
#define COL1 R7
#define COL2 R8
#define COL3 R9
#define COL4 R10
#define COL5 R11
#define COL6 R12
#define COL7 R13

// LOCATE finds column j, which repeats the one before if there is no such column.
#define LOCATE(j, before, col) \
	ADD  STRIDE, before, col  \
	CMP  $j, COLS             \
	CSEL LE, before, col, col

// TWO_ROWS transposes two cells of each of two columns.
#define TWO_ROWS(x, y, upper, lower) \
	VLD1.P 16(x), [V16.D2]          \
	VLD1.P 16(y), [V17.D2]          \
	VZIP1  V17.D2, V16.D2, upper.D2 \
	VZIP2  V17.D2, V16.D2, lower.D2

// ONE_ROW copies one cell of each of two columns.
#define ONE_ROW(x, y) \
	FMOVD   (x), F0           \
	FMOVD   (y), F1           \
	FSTPD.P (F0, F1), 16(DST)

// func packColumnsSIMD(dst, src []float64, stride, rows, cols int)
TEXT ·packColumnsSIMD(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), DST
	MOVD src_base+24(FP), COL0
	MOVD stride+48(FP), STRIDE
	MOVD rows+56(FP), ROWS
	MOVD cols+64(FP), COLS
	LSL  $3, STRIDE
	LOCATE(1, COL0, COL1)
	LOCATE(2, COL1, COL2)
	LOCATE(3, COL2, COL3)
	LOCATE(4, COL3, COL4)
	LOCATE(5, COL4, COL5)
	LOCATE(6, COL5, COL6)
	LOCATE(7, COL6, COL7)
	B    next

two:
	TWO_ROWS(COL0, COL1, V0, V4)
	TWO_ROWS(COL2, COL3, V1, V5)
	TWO_ROWS(COL4, COL5, V2, V6)
	TWO_ROWS(COL6, COL7, V3, V7)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(DST)
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(DST)

next:
	SUBS $2, ROWS
	BGE  two
	TBZ  $0, ROWS, done
	ONE_ROW(COL0, COL1)
	ONE_ROW(COL2, COL3)
	ONE_ROW(COL4, COL5)
	ONE_ROW(COL6, COL7)

done:
	RET
