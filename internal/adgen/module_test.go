package adgen_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/adgen"
)

// newModule copies testdata/module to a temporary module that requires this one.
func newModule(t *testing.T) string {
	if testing.Short() {
		t.Skip("runs the go command")
	}
	t.Parallel()
	dir := t.TempDir()
	if keep := os.Getenv("ADGEN_KEEP"); keep != "" {
		dir = filepath.Join(keep, t.Name())
		require.NoError(t, os.RemoveAll(dir))
	}
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/module")))
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	const ad = "github.com/ad/ad"
	write(t, dir, "go.mod", strings.Replace(read(t, root, "go.mod"), ad, "user", 1)+
		fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", ad, root))
	write(t, dir, "go.sum", read(t, root, "go.sum"))
	return dir
}

func read(t *testing.T, dir, name string) string {
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, dir, name, text string) {
	require.NoError(t, os.MkdirAll(dir, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}

// objective matches an exported function from a []float64 to a float64.
var objective = regexp.MustCompile(`(?m)^func ([A-Z]\w*)\(x \[\]float64\) \(?(\w+ )?float64`)

// matches returns the first group of every match in a package's source.
func matches(t *testing.T, dir string, pattern *regexp.Regexp) (names []string) {
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	for _, file := range files {
		for _, match := range pattern.FindAllStringSubmatch(read(t, "", file), -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// translate writes twins of a package's objectives and of the others named, and a
// test that checks the former.
func translate(t *testing.T, dir string, others ...string) *adgen.Result {
	names := matches(t, dir, objective)
	result, err := adgen.Generate(adgen.Request{Dir: dir, Output: "twins.go", Names: append(others, names...)})
	require.NoError(t, err)
	write(t, dir, "twins.go", string(result.Source))

	var pairs strings.Builder
	for _, name := range names {
		fmt.Fprintf(&pairs, "{Name: %q, Plain: %[1]s, Twin: %[1]sAD, Unguarded: %t},\n", name, strings.HasSuffix(name, "Merged"))
	}
	write(t, dir, "twins_test.go", fmt.Sprintf(`package %s
		import ("testing"; "user/check")
		func TestTwins(t *testing.T) { check.All(t, []check.Pair{%s}) }`, filepath.Base(dir), &pairs))
	return result
}

// runTests runs a package's tests, and logs what they do.
func runTests(t *testing.T, dir string) {
	goCommand(t, dir, "test", "-v", "-vet=off", "-count=1", ".")
}

// goCommand runs the go command in dir, and logs what it prints but for the names of tests.
func goCommand(t *testing.T, dir string, arguments ...string) {
	command := exec.Command("go", arguments...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	report := regexp.MustCompile(`(?m)^\s*(=== |--- PASS).*\n`).ReplaceAll(output, nil)
	require.NoError(t, err, "%s", report)
	t.Logf("%s", report)
}
