//go:build !race && (unix || windows)

package arena

import (
	"math"
	"math/bits"
	"testing"
)

func TestRefusedMappingLeavesRegionUnchanged(t *testing.T) {
	if bits.UintSize < 64 {
		t.Skip("any size that fits an int may be granted")
	}
	testFailedGrowth(t, math.MaxInt/2)
}
