// Package nist gives tests the 27 nonlinear regression problems of the NIST
// Statistical Reference Datasets, with their models written against package ad.
//
// The data are not part of this module. They are read from the files that NIST
// publishes, such as Misra1a.dat, in $AD_REFERENCE_DATA/nist.
package nist

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ad/ad"
)

// A Set is one regression problem with its certified solution.
type Set struct {
	Name string
	X    [][]float64 // the predictors of each observation
	Y    []float64   // the response that the model predicts

	Starts     [2][]float64 // far from the solution, and near it
	Parameters []float64
	Deviations []float64 // the standard deviations of the parameters
	RSS        float64   // the residual sum of squares

	model model
}

// Load returns all the sets in order of name. It skips the test if
// AD_REFERENCE_DATA is unset, and fails it if a file is missing or malformed.
func Load(tb testing.TB) []*Set {
	tb.Helper()
	root := os.Getenv("AD_REFERENCE_DATA")
	if root == "" {
		tb.Skip("set AD_REFERENCE_DATA to a folder whose nist/ holds the NIST StRD nonlinear regression files")
	}
	var sets []*Set
	for _, name := range slices.Sorted(maps.Keys(models)) {
		path := filepath.Join(root, "nist", name+".dat")
		text, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		set, err := parse(string(text))
		if err != nil {
			tb.Fatalf("%s: %v", path, err)
		}
		set.Name, set.model = name, models[name]
		sets = append(sets, set)
	}
	return sets
}

// Residuals stores in r the model's error at each observation, for the
// parameters b. It is an [ad.VectorFunc].
func (s *Set) Residuals(r, b []ad.Var) {
	for i, y := range s.Y {
		r[i] = s.model(b, s.X[i]).AddConst(-y)
	}
}

// Digits returns the number of significant digits to which the worst element of
// b matches its certified value.
func (s *Set) Digits(b []float64) float64 {
	var worst float64
	for i, want := range s.Parameters {
		worst = max(worst, math.Abs(b[i]/want-1))
	}
	return -math.Log10(worst)
}
