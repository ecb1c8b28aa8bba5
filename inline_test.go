package ad_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// compilerOutput returns what the Go compiler prints about this package, given a flag.
func compilerOutput(t *testing.T, flag string) string {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command")
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags="+flag, ".")
	build.Env = append(os.Environ(), "GOARCH=amd64")
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

// An operation on a tape must cost one call: the method inlines into the user's
// code, and all that appending needs inlines into unary or binary.
func TestHotMethodsInline(t *testing.T) {
	out := compilerOutput(t, "-m=2")
	for _, name := range []string{
		"Const", "Var.Add", "Var.AddConst", "Var.Sub", "Var.SubConst", "Var.DivConst", "Var.Mul", "Var.MulConst", "Var.Div", "Var.Neg",
		"Var.Square", "Var.Recip", "Var.MulAdd", "Var.Value", "Var.Less", "Var.Adjoint",
	} {
		verdict := regexp.MustCompile(`can(not)? inline ` + regexp.QuoteMeta(name) + `( with|:).{0,60}`).FindString(out)
		assert.Contains(t, verdict, "can inline", name)
	}
	listing := compilerOutput(t, "-S")
	for _, name := range []string{"Var.unary", "Var.binary"} {
		calls := regexp.MustCompile(`CALL\t(\S+)`).FindAllStringSubmatch(assemblyOf(t, listing, name), -1)
		require.NotEmpty(t, calls)
		for _, call := range calls {
			assert.Regexp(t, `Slow\(SB\)|runtime\.(morestack|panic)`, call[1], "called by %s", name)
		}
	}
}

// The compiler gives a struct that is too large for registers a place on the
// stack, and copies it through temporaries.
func TestVarStaysInRegisters(t *testing.T) {
	listing := compilerOutput(t, "-S")
	for _, name := range []string{"Var.Add", "Var.Square", "Var.unary", "Var.binary"} {
		assert.Empty(t, regexp.MustCompile(`(~r0|autotmp_\d+)\S*\(SP\)`).FindAllString(assemblyOf(t, listing, name), -1), name)
	}
}

// assemblyOf returns the part of a listing that belongs to one function.
func assemblyOf(t *testing.T, listing, name string) string {
	code := regexp.MustCompile(`/ad\.` + regexp.QuoteMeta(name) + ` STEXT.*\n(\t.*\n)+`).FindString(listing)
	require.NotEmpty(t, code, name)
	return code
}
