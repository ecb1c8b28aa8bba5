package adtest

import (
	"flag"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
)

func init() { target.VerifyAll() }

var (
	firstSeed = flag.Uint64("first", 0, "the seed of the first random program")
	programs  = flag.Int("programs", 0, "how many random programs to run, in place of the quick set")
)

// The quick set is the programs whose seeds are below quickSet.
const quickSet, shortSet = 2200, 60

func TestRandomPrograms(t *testing.T) {
	const maxReports = 5
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // compiling makes much garbage, and keeps little
	n := quickSet
	if *programs > 0 {
		n = *programs
	} else if testing.Short() {
		n = shortSet
	}
	var total tally
	failures, partial, before := 0, 0, loop.Changes()
	for i := range uint64(n) {
		seed := *firstSeed + i
		counts, failed := check(generate(genomeOf(seed)))
		total.compared += counts.compared
		total.skipped += counts.skipped
		total.inBlocks += counts.inBlocks
		total.coloured += counts.coloured
		total.rewound += counts.rewound
		partial += min(counts.skipped, 1)
		if failed == nil {
			continue
		}
		if failures++; failures <= maxReports {
			t.Errorf("-first %d -programs 1: %s", seed, report(genomeOf(seed), failed))
		} else {
			t.Errorf("-first %d -programs 1: %.200s", seed, failed)
		}
	}
	t.Logf("%d of %d programs agreed, in %d numbers; the model could not judge %d more, in %d programs",
		n-failures, n, total.compared, total.skipped, partial)
	t.Logf("%d sparse matrices were computed in blocks, and %d by colouring", total.inBlocks, total.coloured)
	if n >= quickSet {
		require.Greater(t, min(total.inBlocks, total.coloured), n/2, "too few sparse matrices use one of the methods")
		require.Less(t, partial, n/20, "too many programs are judged only in part")
		require.Less(t, total.skipped, total.compared/10, "too many numbers are not judged")
		require.Positive(t, total.rewound, "no program has its loops rewound")
		for pass, changed := range loop.Changes() {
			require.Greater(t, changed, before[pass], "no program reaches the pass %s", pass)
		}
	}
}

func TestQuickSetUsesEveryEntry(t *testing.T) {
	missing := slices.Concat(primitiveNames, mapped(constructs, func(c construct) string { return c.name }),
		mapped(forms, func(f form) string { return f.name }), mapped(operators, func(op operator) string { return op.name }),
		mapped(rootFinders, func(f rootFinder) string { return f.name }))
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(missing))), len(missing), "two entries share a name")
	for seed := uint64(0); seed < quickSet && len(missing) > 0; seed++ {
		used := generate(genomeOf(seed)).used
		missing = slices.DeleteFunc(missing, func(name string) bool { return used[name] })
	}
	require.Empty(t, missing)
}

// The bounds are narrow enough to show an error in the eleventh digit of a slope.
func TestRandomProgramsFindASmallFault(t *testing.T) {
	sound := constructs
	defer func() { constructs = sound }()
	constructs = append(slices.Clone(sound), construct{"fault", 20, mayTensor, func(g *generator) value {
		a := g.any(0, 2)
		return g.method(a, a.shape, "Faulty()", func(t ad.Tensor) ad.Tensor { return t.Add(t.Sub(t.StopGradient()).MulConst(1e-11)) },
			func(f *frame) []num { return f.at(a) })
	}})
	tried, found := 0, 0
	for seed := uint64(0); tried < 20; seed++ {
		if p := generate(genomeOf(seed)); p.miniature && p.used["fault"] {
			tried++
			if _, failed := check(p); failed != nil {
				if found++; found == 1 {
					require.Contains(t, report(genomeOf(seed), failed), "Faulty()")
				}
			}
		}
	}
	require.GreaterOrEqual(t, found, tried/4) // in the others, the result hardly depends on it
}

// A new method of Program belongs in checkBuild, and then in this list.
func TestRandomProgramsCallEveryMethod(t *testing.T) {
	called := []string{"Close", "DOT", "Dims", "Gradient", "Hessian", "HessianVec", "Jacobian", "JacobianVec",
		"Listing", "SparseHessian", "SparseJacobian", "SparseWeightedHessian", "Stats", "TransposeVec", "Value", "Values", "WeightedHessian",
		"BatchValues", "Clone", "Gradients", "Jacobians", "Prepare", "SetData", "SetIndices", "SetPointData"}
	for m := range reflect.TypeFor[*ad.Program]().Methods() {
		require.Contains(t, called, m.Name)
	}
}

// report describes the smallest program that it finds, in a few seconds, to fail
// in the same call. It tries dropping each gene, and lowering each byte.
func report(genome []byte, failed *failure) string {
	size, deadline := len(generate(genome).String()), time.Now().Add(3*time.Second)
	try := func(candidate []byte) {
		if time.Now().After(deadline) {
			return
		}
		p := generate(candidate)
		if len(p.String()) >= size {
			return
		}
		if _, f := check(p); f != nil && f.call == failed.call {
			genome, failed, size = candidate, f, len(p.String())
		}
	}
	for before := 0; size != before; {
		before = size
		for i := (len(genome)/geneSize - 1) * geneSize; i > 0; i -= geneSize {
			try(slices.Concat(genome[:i], genome[i+geneSize:]))
		}
		for i := range genome {
			for b := range min(genome[i], 3) {
				try(slices.Replace(slices.Clone(genome), i, i+1, b))
			}
		}
	}
	return fmt.Sprintf("%v\n%v", failed, generate(genome))
}
