package library

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench/internal/problem"
)

func TestGradientsAgree(t *testing.T) {
	for _, spec := range problem.All {
		if spec.Forms != problem.Basic {
			continue
		}
		for _, l := range All {
			t.Run(spec.Name+"/"+l.Name, func(t *testing.T) {
				m := spec.New(spec.DefaultSize).(problem.BasicModel)
				gradient, err := l.Open(spec.Name, m)
				require.NoError(t, err)
				_, err = problem.Check(m, gradient, false)
				require.NoError(t, err)
			})
		}
	}
}
