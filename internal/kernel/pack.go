package kernel

import "github.com/ad/ad/internal/cpu"

// pack, for cols ≤ panelCols and no size 0, is
//
//	for p := range rows {
//		for j := range cols {
//			dst[p*panelCols+j] = src(p, j)
//		}
//	}
//
// It fills the rest of each row with zeros or with copies of the last column.
// Nothing computed from that padding is kept, but whatever dst held before might
// be subnormal, and so slow.
//
//go:noinline
func pack(dst []float64, src *Matrix, rows, cols int) {
	switch {
	case cpu.SIMD() && src.ColStride == 1:
		packRowsSIMD(dst, src.Data, src.RowStride, rows, cols)
	case cpu.SIMD() && src.RowStride == 1:
		packColumnsSIMD(dst, src.Data, src.ColStride, rows, cols)
	default:
		packGo(dst, src, rows, cols)
	}
}

func packGo(dst []float64, src *Matrix, rows, cols int) {
	for p := range rows {
		row := (*[panelCols]float64)(dst[p*panelCols:])
		*row = [panelCols]float64{}
		for j := range row[:cols] {
			row[j] = src.Data[p*src.RowStride+j*src.ColStride]
		}
	}
}
