package eval

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkTypical is for profiling the derivatives that adbench compare times.
func BenchmarkTypical(b *testing.B) {
	for _, e := range All() {
		for _, w := range e.Workloads() {
			for _, function := range e.Derivatives {
				for _, engine := range []Engine{Compiled, Eager} {
					if w.Typical {
						b.Run(e.Name+"/"+function+"/"+string(engine), func(b *testing.B) { benchmark(b, e, w, function, engine) })
					}
				}
			}
		}
	}
}

func benchmark(b *testing.B, e *Eval, w Workload, function string, engine Engine) {
	input, err := w.Input(filepath.Join(os.Getenv("AD_REFERENCE_DATA"), "gradbench"))
	if err != nil {
		b.Skip(err)
	}
	task, err := e.Prepare(function, input, Config{Engine: engine, MaxBytes: 8 << 30})
	require.NoError(b, err)
	for b.Loop() {
		if err := task.Run(); err != nil {
			b.Fatal(err)
		}
	}
	require.NoError(b, task.Close())
}
