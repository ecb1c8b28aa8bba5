// The eight quadwords that start n before the middle of this table are a mask
// of the first n cells of a row.
DATA masks<>+0(SB)/8, $-1
DATA masks<>+8(SB)/8, $-1
DATA masks<>+16(SB)/8, $-1
DATA masks<>+24(SB)/8, $-1
DATA masks<>+32(SB)/8, $-1
DATA masks<>+40(SB)/8, $-1
DATA masks<>+48(SB)/8, $-1
DATA masks<>+56(SB)/8, $-1
GLOBL masks<>(SB), RODATA|NOPTR, $128

// LOAD_MASKS makes left and right select the first n ≤ 8 cells. It clobbers AX and CX.
#define LOAD_MASKS(n, left, right) \
	LEAQ    masks<>+64(SB), AX  \
	MOVQ    n, CX               \
	NEGQ    CX                  \
	VMOVDQU (AX)(CX*8), left    \
	VMOVDQU 32(AX)(CX*8), right
