package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/nist"
)

func TestNISTFits(t *testing.T) {
	fits, reached := 0, 0
	for _, set := range nist.Load(t) {
		program, err := ad.CompileVector(set.Residuals, len(set.Y), set.Starts[0])
		require.NoError(t, err)
		for i, start := range set.Starts {
			fits++
			p, err := fit(program.Jacobian, len(set.Y), start)
			switch {
			case err != nil:
				t.Logf("%s from start %d: %v", set.Name, i+1, err)
			case set.Digits(p) >= 4:
				reached++
			default:
				t.Logf("%s from start %d: only %.1f digits", set.Name, i+1, set.Digits(p))
			}
		}
		assert.Zero(t, program.Stats().Fallbacks)
		require.NoError(t, program.Close())
	}
	t.Logf("%d of %d fits reach the certified parameters to 4 digits", reached, fits)
	assert.Equal(t, 54, fits)
	assert.GreaterOrEqual(t, reached, 52)
}
