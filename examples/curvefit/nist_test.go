package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/nist"
)

func TestNISTFits(t *testing.T) {
	sets := nist.Load(t)
	tape := ad.NewTape()
	defer tape.Close()

	fits, reached := 0, 0
	for _, set := range sets {
		jacobian := func(jac, r, p []float64) error { return tape.Jacobian(jac, r, set.Residuals, p) }
		for i, start := range set.Starts {
			fits++
			p, err := fit(jacobian, len(set.Y), start)
			switch {
			case err != nil:
				t.Logf("%s from start %d: %v", set.Name, i+1, err)
			case set.Digits(p) >= 4:
				reached++
			default:
				t.Logf("%s from start %d: only %.1f digits", set.Name, i+1, set.Digits(p))
			}
		}
	}
	t.Logf("%d of %d fits reach the certified parameters to 4 digits", reached, fits)
	assert.Equal(t, 54, fits)
	assert.GreaterOrEqual(t, reached, 52)
}
