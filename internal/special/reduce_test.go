package special

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBitsOfTwoOverPi(t *testing.T) {
	num := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(1500) }

	// Viète's product 2/π = ∏ cos(π/2ᵏ), over k ≥ 2, gains two bits a factor.
	cos, rest := num(0), num(1)
	for range 700 {
		cos.Sqrt(cos.Quo(cos.Add(cos, num(1)), num(2)))
		rest.Mul(rest, cos)
	}
	for i, word := range twoOverPi {
		want, _ := rest.Uint64()
		assert.Equal(t, want, word, "word %d", i)
		rest.SetMantExp(rest.Sub(rest, num(0).SetUint64(want)), 64)
	}
}
