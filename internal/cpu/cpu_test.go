package cpu

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLimitIsAWidth(t *testing.T) {
	machines := [][]Backend{{Interpreter}, {Interpreter, NEON}, {Interpreter, AVX2}, {Interpreter, AVX2, AVX512}}
	for setting, want := range map[string][]Backend{
		"":            {Interpreter, NEON, AVX2, AVX512},
		"avx512":      {Interpreter, NEON, AVX2, AVX512},
		"avx2":        {Interpreter, NEON, AVX2, AVX2},
		"neon":        {Interpreter, NEON, Interpreter, Interpreter},
		"interpreter": {Interpreter, Interpreter, Interpreter, Interpreter},
	} {
		limit, err := parseLimit(setting)
		require.NoError(t, err)
		for i, machine := range machines {
			assert.Equal(t, want[i], widest(machine, limit), "%q on %v", setting, machine)
		}
	}
}

func TestAnUnknownLimitAllowsNoMachineCode(t *testing.T) {
	limit, err := parseLimit("AVX2")
	require.ErrorContains(t, err, `AD_BACKEND is "AVX2"`)
	assert.Equal(t, Interpreter, limit)
}
