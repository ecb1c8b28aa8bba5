package special

import (
	"math"
	"math/bits"
)

// π/2 in three parts.
const (
	halfPiHi  = 0x1.921fb54442d18p+0
	halfPiMid = 0x1.1a62633145c07p-54
	halfPiLo  = math.Pi/2 - halfPiHi - halfPiMid
)

// Up to codyWaiteMax, k times the error of those parts is negligible beside the
// distance from any float64 to a multiple k·π/2.
const codyWaiteMax = 0x1p40

// reduce writes a ≥ 0 as n·π/2 + r, where |r| is at most a little over π/4 and
// only the last two bits of n count. If a is infinite or NaN, r is NaN.
func reduce(a float64) (n int32, r pair) {
	if !(a <= codyWaiteMax) {
		return reduceHuge(a)
	}
	k, n := nearest(a * (2 / math.Pi))
	mid := product(-k, halfPiMid)
	r = sum(math.FMA(-k, halfPiHi, a), mid.hi) // both steps are exact
	return n, sum(r.hi, r.lo+(mid.lo-k*halfPiLo))
}

// twoOverPi holds 2/π in base 2⁶⁴, from its integer part on.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
	0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
	0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
	0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
	0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

// reduceHuge is reduce by the method of Payne and Hanek. Of the bits of 2/π,
// the early ones add only whole turns to a·2/π and the late ones next to
// nothing, so a window of 192 is enough.
func reduceHuge(a float64) (n int32, r pair) {
	if !(a <= math.MaxFloat64) {
		return 0, pair{math.NaN(), 0}
	}
	raw := math.Float64bits(a)
	m, e := raw&(1<<52-1)|1<<52, int(raw>>52)-1075 // a = m·2ᵉ

	first := uint(e + 62) // the position of the bit worth 2¹⁻ᵉ
	words, shift := twoOverPi[first/64:], first%64
	window := func(i int) uint64 { return words[i]<<shift | words[i+1]>>(64-shift) }

	// hi:lo is a·2/π modulo 4, with 126 bits after the point.
	hi, lo := bits.Mul64(m, window(1))
	below, _ := bits.Mul64(m, window(2))
	lo, carry := bits.Add64(lo, below, 0)
	hi += m*window(0) + carry

	// Read as signed, the fraction is the distance from the nearest integer.
	n = int32((hi + 1<<61) >> 62)
	hi, lo = hi<<2|lo>>62, lo<<2
	fraction := sum(float64(int64(hi)>>11)*0x1p-53, float64(hi<<53>>11|lo>>22)*0x1p-106)
	fraction.lo += float64(lo&(1<<22-1)) * 0x1p-128
	r = fraction.times(pair{halfPiHi, halfPiMid})
	return n, sum(r.hi, r.lo)
}
