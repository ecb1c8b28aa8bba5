package main

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNetworkLearnsTheSpiral(t *testing.T) {
	n, random := newNetwork(), rand.New(rand.NewPCG(1, 2))
	x, err := n.train(random)
	require.NoError(t, err)
	assert.Greater(t, n.accuracy(x, random), 0.97)
	assert.Zero(t, n.accuracy(make([]float64, len(x)), random))
}
