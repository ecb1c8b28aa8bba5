package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each tolerance is about three standard errors.
func TestFitRecoversTheSimulation(t *testing.T) {
	m := newModel(simulate())
	x, err := m.fit()
	require.NoError(t, err)
	assert.InDeltaSlice(t, trueSlopes, m.slopes.Of(x), 0.035)
	assert.InDelta(t, trueNoise, math.Exp(m.logNoise.Of(x)[0]), 0.025)
	assert.InDelta(t, trueMean, m.mean.Of(x)[0], 0.7)
	assert.InDelta(t, trueSpread, math.Exp(m.logSpread.Of(x)[0]), 0.5)
}
