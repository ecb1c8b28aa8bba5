package tolerance

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstChanged(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for name, c := range map[string]struct {
		was, now       []float64
		want, measures int
	}{
		"the same":                  {[]float64{inf, nan, 1}, []float64{inf, nan, 1 + 1e-13}, -1, 0},
		"terms that cancel":         {[]float64{0, 1e-16}, []float64{1e-15, -1e-16}, -1, 1},
		"a change beyond the terms": {[]float64{0, 0}, []float64{1e-15, 1e-9}, 1, 1},
		"an infinity that has gone": {[]float64{inf}, []float64{1}, 0, 1},
		"a new NaN":                 {[]float64{1}, []float64{nan}, 0, 1},
	} {
		measures := 0
		assert.Equal(t, c.want, FirstChanged(c.was, c.now, 1e-12, func(sizes []float64) {
			measures++
			copy(sizes, []float64{1, 1})
		}), name)
		assert.Equal(t, c.measures, measures, name)
	}
}
