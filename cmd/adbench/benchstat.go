package main

import (
	"fmt"
	"io"
	"runtime"
)

// writeBenchstat prints one line for each round in the format of go test -bench,
// under the names that package bench's own benchmarks have, so that benchstat
// pairs the two. To compare the engines, give it the flag -col /engine.
func writeBenchstat(w io.Writer, rep report) error {
	fmt.Fprintf(w, "goos: %s\ngoarch: %s\npkg: github.com/ad/ad/bench\n", rep.OS, rep.Arch)
	if rep.CPU != "" {
		fmt.Fprintf(w, "cpu: %s\n", rep.CPU)
	}
	// Not "key: value", since benchstat keeps apart results that differ in any key.
	fmt.Fprintf(w, "# %s path\n", rep.Path)
	suffix := ""
	if procs := runtime.GOMAXPROCS(0); procs > 1 {
		suffix = fmt.Sprintf("-%d", procs)
	}
	for _, r := range rep.Results {
		name := fmt.Sprintf("problem=%s/size=%d/engine=%s%s", r.Problem, r.Size, r.Engine, suffix)
		for _, ns := range r.Samples {
			fmt.Fprintf(w, "BenchmarkGradient/%s\t%d\t%.2f ns/op\t%d B/op\t%d allocs/op\n", name, r.Calls, ns, r.AllocBytes, r.Allocs)
		}
		if r.Compile > 0 {
			fmt.Fprintf(w, "BenchmarkCompile/%s\t1\t%d ns/op\n", name, r.Compile)
		}
	}
	return nil
}
