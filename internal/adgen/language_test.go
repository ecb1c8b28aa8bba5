package adgen_test

import (
	"fmt"
	"go/format"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/adgen"
)

func TestLanguage(t *testing.T) {
	dir := filepath.Join(newModule(t), "language")
	result := translate(t, dir)
	// The tool cover needs to find every file that a function claims to be in.
	goCommand(t, dir, "test", "-v", "-vet=off", "-coverprofile=cover.out", ".")
	goCommand(t, dir, "tool", "cover", "-html=cover.out", "-o=cover.html")

	for _, guard := range result.Guards {
		assert.NotContains(t, guard.Calls[len(guard.Calls)-1], "Merged", "%v", guard)
	}
	for i, line := range strings.Split(read(t, dir, "fills.go"), "\n") {
		at := fmt.Sprint("fills.go:", i+1)
		if strings.HasSuffix(line, "// guard") {
			assert.True(t, slices.ContainsFunc(result.Guards, func(n adgen.Note) bool { return n.At.String() == at }), "no guard is listed at %s", at)
		}
	}
	source := string(result.Source)
	assert.Regexp(t, `data +\[\]float64\n\s*weights +\[\]ad.Var`, source, "data stay as they are")
	formatted, err := format.Source(result.Source)
	require.NoError(t, err)
	assert.Equal(t, source, string(formatted))
	assert.Equal(t, source, string(translate(t, dir).Source), "a second run")
}

func TestIdioms(t *testing.T) {
	dir := filepath.Join(newModule(t), "idioms")
	for _, warning := range translate(t, dir).Warnings {
		assert.Contains(t, warning.Text, "tested for equality", "%v", warning)
	}
	runTests(t, dir)
}

func TestSignatures(t *testing.T) {
	dir := filepath.Join(newModule(t), "signatures")
	result := translate(t, dir, "(*Model).Loss", "Point.Norm:p", "Fit:weights", "Shift", "Residuals", "Integrate", "Mean", "Lines", "Sign", "Bisect")
	runTests(t, dir)

	for _, comment := range []string{"// Loss is the squared error.", "// one step", "/* the end */", "// logarithm"} {
		assert.Contains(t, string(result.Source), comment)
	}
	lines := strings.Split(read(t, dir, "signatures.go"), "\n")
	comments := func(notes []adgen.Note) (found []string) {
		for _, n := range notes {
			_, comment, _ := strings.Cut(lines[n.At.Line-1], "// ")
			found = append(found, comment)
		}
		return slices.Compact(found)
	}
	assert.Equal(t, []string{"guard", "sorts"}, comments(result.Guards))
	assert.Equal(t, []string{"equality", "bisection"}, comments(result.Warnings))
}

func TestRefusals(t *testing.T) {
	dir := filepath.Join(newModule(t), "refused")
	names := append(matches(t, dir, objective), "model.Scratch", "model.Link", "model.Fine", "Matrix")
	_, err := adgen.Generate(adgen.Request{Dir: dir, Output: "twins.go", Names: names})
	var refusal adgen.Refusal
	require.ErrorAs(t, err, &refusal)

	got := make(map[string]string)
	for _, n := range refusal {
		got[n.At.String()] += n.String()
	}
	for _, file := range []string{"refused.go", "../foreign/foreign.go"} {
		for i, line := range strings.Split(read(t, dir, file), "\n") {
			if _, words, ok := strings.Cut(line, "// refused: "); ok {
				at := fmt.Sprint(file, ":", i+1)
				assert.Contains(t, got[at], words, at)
				delete(got, at)
			}
		}
	}
	assert.Empty(t, got)
	assert.Regexp(t, `\tin inner, called at refused.go:\d+\n\tin outer, called at refused.go:\d+\n\tin Bits\n`, refusal.Error())
}
