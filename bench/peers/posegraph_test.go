//go:build unix

package peers

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/posegraph"
	"github.com/ad/ad/optim"
)

// A solve is the outcome of one run on a pose graph.
type solve struct {
	cost             float64
	iterations       int
	iteration, whole float64 // in processor seconds: the median iteration, and all from the poses to the answer
}

// processorSeconds counts every thread, and so the garbage collector's too.
func processorSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func solveWithOptim(b *testing.B, g *posegraph.Graph) solve {
	residuals, m, x := g.Problem()
	start := processorSeconds(b)
	program, err := ad.CompileVector(residuals, m, x)
	require.NoError(b, err)
	defer program.Close()
	var times []float64
	last := start
	result, err := optim.LeastSquares(program, x, optim.WithCallback(func(it optim.Iteration) error {
		if it.Number > 1 { // as for Ceres
			times = append(times, processorSeconds(b)-last)
		}
		last = processorSeconds(b)
		return nil
	}))
	require.NoError(b, err)
	slices.Sort(times)
	return solve{result.F, result.Iterations, times[len(times)/2], processorSeconds(b) - start}
}

// buildCeres compiles the peer, which needs g++ and Debian's libceres-dev.
func buildCeres(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "ceres")
	// With -march=native, Eigen would align its storage differently from the library.
	out, err := exec.Command("g++", "-O3", "-DNDEBUG", "-march=native", "-DEIGEN_MAX_ALIGN_BYTES=16", "-std=c++17", "-I/usr/include/eigen3",
		"testdata/ceres_posegraph.cc", "-o", binary, "-lceres", "-lglog").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return binary
}

func solveWithCeres(b *testing.B, binary string, g *posegraph.Graph) (s solve) {
	var text strings.Builder
	fmt.Fprintln(&text, len(g.Poses), len(g.Edges), g.Poses)
	for _, e := range g.Edges {
		fmt.Fprintln(&text, e.From, e.To, e.Measured, e.Tau, e.Kappa)
	}
	cmd := exec.Command(binary)
	cmd.Stdin = strings.NewReader(strings.NewReplacer("[", "", "]", "").Replace(text.String()))
	cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1", "OMP_THREAD_LIMIT=1")
	out, err := cmd.Output()
	require.NoError(b, err)
	_, err = fmt.Fscan(bytes.NewReader(out), &s.cost, &s.iterations, &s.iteration, &s.whole)
	require.NoError(b, err)
	return s
}

// BenchmarkPoseGraph solves parking-garage with LeastSquares and with Ceres in
// turn, each with its default tolerances, and reports the least times.
func BenchmarkPoseGraph(b *testing.B) {
	g, ceres := posegraph.Load(b, "parking-garage"), buildCeres(b)
	runs := map[string][]solve{}
	for b.Loop() {
		runs["ad"] = append(runs["ad"], solveWithOptim(b, g))
		runs["ceres"] = append(runs["ceres"], solveWithCeres(b, ceres, g))
	}
	for name, solves := range runs {
		best := solves[0]
		for _, s := range solves {
			require.InEpsilon(b, 1.2625, s.cost, 1e-4, name)
			best.iteration, best.whole = min(best.iteration, s.iteration), min(best.whole, s.whole)
		}
		b.ReportMetric(float64(best.iterations), name+"-iterations")
		b.ReportMetric(1e3*best.iteration, name+"-ms/iteration")
		b.ReportMetric(1e3*best.whole, name+"-ms/solve")
	}
}
