package adgen_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestLibraries translates calls of gonum, among them every function of
// optimize/functions and every LogProb of distuv.
func TestLibraries(t *testing.T) {
	dir := filepath.Join(newModule(t), "libraries")
	names := append(writeTestFunctions(t, dir), writeDistributions(t, dir)...)
	source := string(translate(t, dir, append(names, "Graph.Cost")...).Source)
	runTests(t, dir)

	for _, text := range []string{"ad.Dot(x, x)", "ad.DotConst(x, data)", "ad.LogSumExp(x)", "ad.Sum(x)", "ad.Norm(",
		"derived from gonum.org/v1/gonum/spatial/r3/vector.go", "under the licence of gonum.org/v1/gonum v0."} {
		assert.True(t, strings.Contains(source, text), text)
	}
	assert.False(t, strings.Contains(source, "//line /"), "a path of this machine")
}

// receivers returns the exported types of a package of gonum that have a method.
func receivers(t *testing.T, pkg, method string) (names []string) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "gonum.org/v1/gonum/"+pkg).Output()
	require.NoError(t, err)
	return matches(t, strings.TrimSpace(string(dir)), regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?([A-Z]\w*)\) `+method+`\(`))
}

func writeTestFunctions(t *testing.T, dir string) (names []string) {
	values := map[string]string{
		"MinimalSurface":   "functions.NewMinimalSurface(5, 6)",
		"Plassmann":        "functions.Plassmann{L: 39, Beta: 0.3}",
		"YanaiOzawaKaneko": "functions.YanaiOzawaKaneko{Beta1: 0.01, Beta2: 0.001}",
	}
	var wrappers, table strings.Builder
	for _, name := range receivers(t, "optimize/functions", "Func") {
		value := values[name]
		if value == "" {
			value = "functions." + name + "{}"
		}
		fmt.Fprintf(&wrappers, "var the%s = %s\nfunc call%[1]s(x []float64) float64 { return the%[1]s.Func(x) }\n", name, value)
		fmt.Fprintf(&table, "{check.Pair{Name: %q, Plain: call%[1]s, Twin: call%[1]sAD}, the%[1]s},\n", name)
		names = append(names, "call"+name)
	}
	require.GreaterOrEqual(t, len(names), 48)
	write(t, dir, "functions.go", "package libraries\nimport \"gonum.org/v1/gonum/optimize/functions\"\n"+wrappers.String())
	write(t, dir, "functions_table_test.go", "package libraries\nimport \"user/check\"\nvar testFunctions = []testFunction{"+table.String()+"}")
	return names
}

func writeDistributions(t *testing.T, dir string) (names []string) {
	source := read(t, dir, "distributions.go")
	for _, name := range receivers(t, "stat/distuv", "LogProb") {
		require.Regexp(t, `distuv\.(New)?`+name+`[{(]`, source)
	}
	var table strings.Builder
	for _, match := range regexp.MustCompile(`func (\w+)`).FindAllStringSubmatch(source, -1) {
		fmt.Fprintf(&table, "{Name: %q, Plain: %[1]s, Twin: %[1]sAD},\n", match[1])
		names = append(names, match[1])
	}
	write(t, dir, "distributions_table_test.go", "package libraries\nimport \"user/check\"\nvar distributions = []check.Pair{"+table.String()+"}")
	return names
}
