package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/mpi"
)

// The test is of as many ranks as it is started with.
func TestFitFindsTheTruth(t *testing.T) {
	world, err := mpi.Init()
	require.NoError(t, err)
	weights, err := fit(world)
	require.NoError(t, err)
	assert.InDeltaSlice(t, truth, weights, 0.05)
	require.NoError(t, world.Close())
}
