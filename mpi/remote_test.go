package mpi

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/linalg"
	"github.com/ad/ad/optim"
)

func TestEveryErrorOfPackageADIsAKind(t *testing.T) {
	doc, err := exec.Command("go", "doc", "-all", "github.com/ad/ad").Output()
	require.NoError(t, err)
	source, err := os.ReadFile("remote.go")
	require.NoError(t, err)
	names := regexp.MustCompile(`(?m)^(?:\t|var )(Err\w+) += `).FindAllSubmatch(doc, -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.Contains(t, string(source), "ad."+string(name[1])+",")
	}
}

func TestEveryRankSeesTheSameKind(t *testing.T) {
	if !onTwoRanks(t) {
		return
	}
	x := make([]float64, 2)
	for _, kind := range kinds {
		for _, panics := range []bool{false, true} {
			value, err := world.Sum(func(_, _ []float64) (float64, error) {
				if world.Rank() == 0 {
					return 1, nil
				}
				err := fmt.Errorf("row 7: %w", kind)
				if panics {
					panic(err)
				}
				return 1, err
			})(x, x)
			assert.True(t, math.IsNaN(value))
			assert.ErrorContains(t, err, "row 7: "+kind.Error())
			for _, other := range kinds {
				assert.Equal(t, errors.Is(kind, other), errors.Is(err, other), "%v is %v", err, other)
			}
		}
	}

	err := world.Agree([]error{ad.ErrDomain, ad.ErrClosed}[world.Rank()])
	assert.ErrorIs(t, err, ad.ErrClosed)
	assert.NotErrorIs(t, err, ad.ErrDomain, "a point outside the domain hid a worse fault")
}

func TestRanksBackAwayTogether(t *testing.T) {
	if !onTwoRanks(t) {
		return
	}
	tape, refused := ad.NewTape(), 0
	defer tape.Close()
	sum := world.Sum(func(grad, x []float64) (float64, error) {
		return tape.TensorGradient(grad, func(v ad.Tensor) ad.Tensor {
			if world.Rank() == 0 {
				return v.Sum().MulConst(20)
			}
			return linalg.Cholesky(v.Reshape(1, 1)).Log().Sum().MulConst(-2)
		}, x)
	})
	problem := optim.GradientProblem(func(grad, x []float64) (float64, error) {
		value, err := sum(grad, x)
		if errors.Is(err, ad.ErrDomain) {
			refused++
		}
		return value, err
	})
	result, err := optimize.Minimize(problem, []float64{0.3}, &optimize.Settings{GradientThreshold: 1e-5}, nil)
	require.NoError(t, err)
	assert.InDelta(t, 0.05, result.X[0], 1e-6)
	assert.Positive(t, refused)

	own, err := optim.Minimize(sum, []float64{0.3})
	require.NoError(t, err)
	assert.InDelta(t, 0.05, own.X[0], 1e-9)
}
