package special_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

func TestModIsThatOfPackageMath(t *testing.T) {
	for _, p := range vmathtest.Points(prims.Mod, *points, 1) {
		require.Equal(t, fmt.Sprint(math.Mod(p[0], p[1])), fmt.Sprint(special.Mod(p[0], p[1])), p)
	}
}
