//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A tile here is up to four panels wide. Strides are in bytes.
#define TILE    DI  // the tile's first cell in c
#define A0      SI  // the next element of row 0 of a
#define A3      R9  // and of row 3
#define A_ROW   R10
#define A_COL   R11
#define B       BX  // the next row of the tile's first panel
#define B_ROW   R12
#define PANEL   R13
#define B_NEXT  R8  // from a panel to the next,
#define B_THIRD AX  // and to the third after it
#define ROWS    DX
#define COLS    R14 // the columns still to do
#define COUNT   CX
#define C       AX  // once the sums are done, the row of the tile being written
#define C_ROW   CX

// Row i of the tile is summed in Z(4i) to Z(4i+3). Z24 to Z27 hold a row of each panel.
#define FACTOR Z28 // an element of a, in every lane

#define LAST     K1 // the columns of the tile's last panel
#define ADD      K2 // all columns if c is added to, else none
#define ADD_LAST K3

#define LOAD1 VMOVUPD (B), Z24
#define LOAD2 LOAD1; VMOVUPD (B)(B_NEXT*1), Z25
#define LOAD3 LOAD2; VMOVUPD (B)(B_NEXT*2), Z26
#define LOAD4 LOAD3; VMOVUPD (B)(B_THIRD*1), Z27

// These add an element of a times the rows of so many panels to a row of sums.
#define ADD1(element, w, x, y, z) VBROADCASTSD element, FACTOR; VFMADD231PD Z24, FACTOR, w
#define ADD2(element, w, x, y, z) ADD1(element, w, x, y, z); VFMADD231PD Z25, FACTOR, x
#define ADD3(element, w, x, y, z) ADD2(element, w, x, y, z); VFMADD231PD Z26, FACTOR, y
#define ADD4(element, w, x, y, z) ADD3(element, w, x, y, z); VFMADD231PD Z27, FACTOR, z

#define ZERO(element, w, x, y, z) VXORPD w, w, w; VXORPD x, x, x; VXORPD y, y, y; VXORPD z, z, z

#define ROWS1(ROW) ROW((A0), Z0, Z1, Z2, Z3)
#define ROWS2(ROW) ROWS1(ROW); ROW((A0)(A_ROW*1), Z4, Z5, Z6, Z7)
#define ROWS3(ROW) ROWS2(ROW); ROW((A0)(A_ROW*2), Z8, Z9, Z10, Z11)
#define ROWS4(ROW) ROWS3(ROW); ROW((A3), Z12, Z13, Z14, Z15)
#define ROWS5(ROW) ROWS4(ROW); ROW((A3)(A_ROW*1), Z16, Z17, Z18, Z19)
#define ROWS6(ROW) ROWS5(ROW); ROW((A3)(A_ROW*2), Z20, Z21, Z22, Z23)

// SUM runs down the panels if the strip has this many rows, and goes on at done.
#define SUM(rows, EACH, LOAD, ROW, loop, otherwise, done) \
	CMPQ    ROWS, $rows \
	JNE     otherwise   \
	PCALIGN $32         \
loop:                       \
	LOAD                \
	EACH(ROW)           \
	ADDQ    B_ROW, B    \
	ADDQ    A_COL, A0   \
	ADDQ    A_COL, A3   \
	DECQ    COUNT       \
	JNE     loop        \
	JMP     done        \
otherwise:

#define PUT(offset, sums) \
	VADDPD  offset(C), sums, ADD, sums \
	VMOVUPD sums, offset(C)

#define PUT_LAST(offset, sums) \
	VADDPD  offset(C), sums, ADD_LAST, sums \
	VMOVUPD sums, LAST, offset(C)

// These write a row of so many panels.
#define PUT1(w, x, y, z) PUT_LAST(0, w)
#define PUT2(w, x, y, z) PUT(0, w); PUT_LAST(64, x)
#define PUT3(w, x, y, z) PUT(0, w); PUT(64, x); PUT_LAST(128, y)
#define PUT4(w, x, y, z) PUT(0, w); PUT(64, x); PUT(128, y); PUT_LAST(192, z)

// NEXT_ROW leaves if the tile has only this many rows.
#define NEXT_ROW(rows) \
	CMPQ ROWS, $rows \
	JEQ  next        \
	ADDQ C_ROW, C

// WRITE applies one of the writers to each row of the tile.
#define WRITE(ROW) \
	MOVQ TILE, C                         \
	MOVQ stride+24(FP), C_ROW            \
	SHLQ $3, C_ROW                       \
	ROW(Z0, Z1, Z2, Z3); NEXT_ROW(1)     \
	ROW(Z4, Z5, Z6, Z7); NEXT_ROW(2)     \
	ROW(Z8, Z9, Z10, Z11); NEXT_ROW(3)   \
	ROW(Z12, Z13, Z14, Z15); NEXT_ROW(4) \
	ROW(Z16, Z17, Z18, Z19); NEXT_ROW(5) \
	ROW(Z20, Z21, Z22, Z23)              \
	JMP  next

// func multiplyStripAVX512(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool)
TEXT ·multiplyStripAVX512(SB), NOSPLIT, $0-73
	MOVQ    c_base+0(FP), TILE
	MOVQ    a+32(FP), AX
	MOVQ    Matrix_RowStride(AX), A_ROW
	MOVQ    Matrix_ColStride(AX), A_COL
	MOVQ    b+40(FP), AX
	MOVQ    panels_data(AX), PANEL
	MOVQ    panels_rowStride(AX), B_ROW
	MOVQ    panels_panelStride(AX), B_NEXT
	MOVQ    m+48(FP), ROWS
	MOVQ    n+56(FP), COLS
	SHLQ    $3, A_ROW
	SHLQ    $3, A_COL
	SHLQ    $3, B_ROW
	SHLQ    $3, B_NEXT
	MOVBLZX add+72(FP), AX
	NEGL    AX
	KMOVW   AX, ADD
	KXNORW  LAST, LAST, LAST

tile:
	CMPQ  COLS, $32
	JGE   masked
	MOVL  COLS, CX
	NEGL  CX
	ANDL  $7, CX // the columns that the last panel lacks
	MOVL  $0xFF, AX
	SHRL  CX, AX
	KMOVW AX, LAST

masked:
	KANDW ADD, LAST, ADD_LAST
	MOVQ  a+32(FP), AX
	MOVQ  Matrix_Data(AX), A0
	LEAQ  (A0)(A_ROW*2), A3
	ADDQ  A_ROW, A3
	MOVQ  PANEL, B
	LEAQ  (B_NEXT)(B_NEXT*2), B_THIRD
	MOVQ  k+64(FP), COUNT
	ROWS6(ZERO)
	CMPQ  COLS, $24
	JLE   three
	SUM(6, ROWS6, LOAD4, ADD4, four6, fourBelow6, writeFour)
	SUM(5, ROWS5, LOAD4, ADD4, four5, fourBelow5, writeFour)
	SUM(4, ROWS4, LOAD4, ADD4, four4, fourBelow4, writeFour)
	SUM(3, ROWS3, LOAD4, ADD4, four3, fourBelow3, writeFour)
	SUM(2, ROWS2, LOAD4, ADD4, four2, fourBelow2, writeFour)
	SUM(1, ROWS1, LOAD4, ADD4, four1, fourBelow1, writeFour)

writeFour:
	WRITE(PUT4)

three:
	CMPQ COLS, $16
	JLE  two
	SUM(6, ROWS6, LOAD3, ADD3, three6, threeBelow6, writeThree)
	SUM(5, ROWS5, LOAD3, ADD3, three5, threeBelow5, writeThree)
	SUM(4, ROWS4, LOAD3, ADD3, three4, threeBelow4, writeThree)
	SUM(3, ROWS3, LOAD3, ADD3, three3, threeBelow3, writeThree)
	SUM(2, ROWS2, LOAD3, ADD3, three2, threeBelow2, writeThree)
	SUM(1, ROWS1, LOAD3, ADD3, three1, threeBelow1, writeThree)

writeThree:
	WRITE(PUT3)

two:
	CMPQ COLS, $8
	JLE  one
	SUM(6, ROWS6, LOAD2, ADD2, two6, twoBelow6, writeTwo)
	SUM(5, ROWS5, LOAD2, ADD2, two5, twoBelow5, writeTwo)
	SUM(4, ROWS4, LOAD2, ADD2, two4, twoBelow4, writeTwo)
	SUM(3, ROWS3, LOAD2, ADD2, two3, twoBelow3, writeTwo)
	SUM(2, ROWS2, LOAD2, ADD2, two2, twoBelow2, writeTwo)
	SUM(1, ROWS1, LOAD2, ADD2, two1, twoBelow1, writeTwo)

writeTwo:
	WRITE(PUT2)

one:
	SUM(6, ROWS6, LOAD1, ADD1, one6, oneBelow6, writeOne)
	SUM(5, ROWS5, LOAD1, ADD1, one5, oneBelow5, writeOne)
	SUM(4, ROWS4, LOAD1, ADD1, one4, oneBelow4, writeOne)
	SUM(3, ROWS3, LOAD1, ADD1, one3, oneBelow3, writeOne)
	SUM(2, ROWS2, LOAD1, ADD1, one2, oneBelow2, writeOne)
	SUM(1, ROWS1, LOAD1, ADD1, one1, oneBelow1, writeOne)

writeOne:
	WRITE(PUT1)

next:
	LEAQ (PANEL)(B_NEXT*4), PANEL
	ADDQ $256, TILE
	SUBQ $32, COLS
	JGT  tile
	VZEROUPPER
	RET
