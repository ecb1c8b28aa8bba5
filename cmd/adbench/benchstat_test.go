package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// benchstatKeys returns what benchstat pairs results by: the lines of
// configuration, and each benchmark's name with its unit of time.
func benchstatKeys(output string) []string {
	keys := regexp.MustCompile(`(?m)^[a-z][^\sA-Z]*:\s.*$`).FindAllString(output, -1)
	for line := range strings.Lines(output) {
		if f := strings.Fields(line); len(f) >= 4 && strings.HasPrefix(f[0], "Benchmark") {
			keys = append(keys, f[0]+" "+f[3])
			if strings.HasPrefix(f[0], "BenchmarkGradient") {
				keys = append(keys, f[0]+" "+f[5], f[0]+" "+f[7])
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func TestBenchstatPairsWithGoTest(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the benchmarks")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 3} {
		theirs, err := exec.Command("go", "test", "../../bench", "-run=^$", "-benchtime=1x", fmt.Sprint("-cpu=", procs),
			"-bench=^Benchmark(Gradient|Compile)$/problem=rosenbrock").CombinedOutput()
		require.NoError(t, err, "%s", theirs)

		runtime.GOMAXPROCS(procs)
		status, ours, stderr := adbench("-problems rosenbrock -time 1ms -rounds 2 -minimize 0 -format benchstat")
		require.Zero(t, status, stderr)
		assert.Equal(t, benchstatKeys(string(theirs)), benchstatKeys(ours))
	}
}
