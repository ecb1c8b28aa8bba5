package kernel

import "github.com/ad/ad/internal/cpu"

// panels is a matrix cut into panels of panelCols columns, packed or where it
// lies. Element (p, j) is data[j/panelCols*panelStride+p*rowStride+j%panelCols].
// The last panel can be read at full width.
type panels struct {
	data                   []float64
	rowStride, panelStride int
}

// multiplyStrip, for m ≤ stripRows and no size 0, is
//
//	for i := range m {
//		for j := range n {
//			sum := 0.0
//			for p := range k {
//				sum += a(i, p) * b(p, j)
//			}
//			if add {
//				sum += c[i*stride+j]
//			}
//			c[i*stride+j] = sum
//		}
//	}
//
// The assembly fuses each multiplication with its addition.
//
//go:noinline
func multiplyStrip(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool) {
	switch {
	case cpu.Active == cpu.AVX512 && n > panelCols:
		multiplyStripAVX512(c, stride, a, b, m, n, k, add)
	case cpu.SIMD():
		multiplyStripSIMD(c, stride, a, b, m, n, k, add)
	default:
		multiplyStripGo(c, stride, a, b, m, n, k, add)
	}
}

func multiplyStripGo(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool) {
	for j := 0; j < n; j += panelCols {
		panel := b.data[j/panelCols*b.panelStride:]
		for i := range m {
			sums := rowTimesPanel(a.Data[i*a.RowStride:], a.ColStride, panel, b.rowStride, k)
			row := c[i*stride+j:][:min(n-j, panelCols)]
			if add {
				for q, old := range row {
					sums[q] += old
				}
			}
			copy(row, sums[:])
		}
	}
}

// rowTimesPanel names its sums because Go keeps no array in registers.
func rowTimesPanel(row []float64, rowStep int, panel []float64, panelStep, k int) [panelCols]float64 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float64
	for p := range k {
		x, y := row[p*rowStep], (*[panelCols]float64)(panel[p*panelStep:])
		s0 += x * y[0]
		s1 += x * y[1]
		s2 += x * y[2]
		s3 += x * y[3]
		s4 += x * y[4]
		s5 += x * y[5]
		s6 += x * y[6]
		s7 += x * y[7]
	}
	return [...]float64{s0, s1, s2, s3, s4, s5, s6, s7}
}
