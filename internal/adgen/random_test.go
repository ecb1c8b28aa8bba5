package adgen_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	randomCount = flag.Int("functions", 100, "how many random functions to translate")
	randomFirst = flag.Int("first", 0, "the seed of the first random function")
)

func TestRandomFunctions(t *testing.T) {
	dir := filepath.Join(newModule(t), "random")
	var source strings.Builder
	source.WriteString(randomPrelude)
	for i := range *randomCount {
		source.WriteString(randomFunction(*randomFirst + i))
	}
	write(t, dir, "random.go", source.String())
	translate(t, dir)
	runTests(t, dir)
}

const randomPrelude = `package random

import "math"

var data = []float64{0.3, -1.1, 0.7, 1.4}

type pair struct{ a, b float64 }
type holder struct {
	pair
	list []float64
}
type length float64
type curve interface{ at(float64) float64 }

func (p pair) at(t float64) float64   { return p.a*math.Sin(t) + p.b }
func (l length) at(t float64) float64 { return math.Cos(float64(l) + t) }
func (p *pair) mix(t float64)         { p.a, p.b = math.Tanh(p.b+t), p.a }
func (p *pair) shift(t float64) float64 { p.a = math.Sin(p.a + t); return p.b }
func (p pair) moved(t float64) pair {
	if t < p.b+0.0113 {
		return pair{p.b, t}
	}
	p.a *= math.Cos(t)
	return p
}
func (h holder) first() float64       { return h.list[0] * h.a }

func two(t float64) (float64, float64) { return math.Atan(t), 0.5 }
func store(s []float64, i int, t float64) float64 { s[i] = math.Sin(t); return t }
func blend(dst, src []float64, t float64) {
	for i := range dst {
		dst[i] = math.Sin(dst[i] + t*src[3-i])
	}
}
func twice(f func(float64) float64, t float64) float64 { return f(f(t)) }
func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
`

// The productions of the grammar. In them, a word after $ is replaced:
// E an expression, C a condition, T a target, S a slice that may be written, R one
// that may be read, I an index, P a pair, K a constant, A what a closure captures, B a block, L the body of a
// loop, and V a new variable, which the rest of the production can use.
var (
	leaves = []string{"$T", "$T", "$T", "x[$I]", "x[$I]", "$K", "data[$I]", "float64($I)"}

	expressions = []string{
		"($E + $E)", "($E - $E)", "($E * $E)", "-($E)", "($E / (2 + math.Sin($E)))", "math.Tanh($E)", "math.Cos($E)",
		"math.Hypot(1, $E)", "min($E, $E)", "math.Max($E, $E)", "math.Abs($E)", "$P.at($E)", "$R[$I]", "h.first()",
		"curve(length($E)).at($E)", "shape.at($E)", "f($E)", "twice(f, $E)", "twice(math.Sin, $E)", "pick($C, $E, $E)",
		"store($S, $I, $E)", "real(complex($E, $E) * complex($E, 1))", "m[$I]", "helper($E, $E)", "math.Hypot(two($E))",
		"$P.shift($E)", "$P.moved($E).a", "grid[n%2][$I]",
	}

	conditions = []string{"$E < $E+0.0137", "$E >= $K+0.0071", "($C && $C)", "($C || $C)", "!($C)", "n%2 == 0", "$E > x[$I]+0.0093"}

	statements = []string{
		"$T = $E", "$T = $E", "$T += $E", "$T -= $E", "$T *= math.Sin($E)", "$T++", "$T, $T = $E, $E", "$T, $T = two($E)",
		"if $C {\n$B}", "if $C {\n$T = $E\n}", "if $C {\n$T += $E\n} else if $C {\n$T = $K\n} else {\n$B}",
		"switch {\ncase $C:\n$B case $C:\n$B default:\n$B}", "if $C {\nreturn $E\n}",
		"for i := range 3 {\n_ = i\n$L}", "for _, $V := range $R {\n_ = $V\n$L}", "{\n$V := $E\n_ = $V\n$B}",
		"$P.mix($E)", "$P = pair{$E, $E}", "$P = $P", "ptr = &$T", "s = $S", "copy($S, $R)", "r = $R", "h.list = $S",
		"m[$I] = $E", "n++", "shape = $P", "shape = length($E)", "f = func(t float64) float64 { return math.Sin(t + $A) }",
		"s = append(s[:3:3], $E)", "defer func(t float64) { result += t * $A }($E)",
		"if $V := $E; $V > $K+0.0071 {\n$B}", "if $C {\nfor k := range 4 {\ngrid[n%2][k] += x[k] * $A\n}\n}", "grid[0] = arr",
		"if $C {\nfor k := range 3 {\n$S[k+n%2] += $S[k] * $A\n}\n}", "if $C {\nblend($S, $R, $E)\n} else {\n$T = $E\n}",
		"if $C {\ncopy($S[1:3], $R)\n}", "if $C {\npart, k := $S[1:], n%3\npart[k] += $E\n$T = part[0]\n}",
	}

	jumps = []string{"if $C {\ncontinue\n}", "if $C {\n$T += $E\ncontinue\n}", "if $C {\nbreak\n}"}
)

// A writer writes one random function.
type writer struct {
	*rand.Rand
	variables []string
	loops     int
	count     int
}

func randomFunction(seed int) string {
	w := &writer{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), variables: []string{"a", "b", "c"}}
	return fmt.Sprintf(`
func Random%d(x []float64) (result float64) {
	a, b, c, n := 0.5, -0.25, x[0], 0
	p, arr, m := pair{1, 2}, [4]float64{1, 2, 3}, map[int]float64{1: 0.5}
	s, r, ptr := make([]float64, 4), data, new(float64)
	h := holder{list: []float64{1, 2, 3, 4}}
	var grid [2][4]float64
	var shape curve = length(1)
	f := math.Sin
	helper := func(u, v float64) float64 {
		if u > v+0.01 {
			return u - v
		}
		return math.Sin(u * v)
	}
	%s
	return helper(a, b) + c + p.at(1) + arr[1] + grid[0][1] + grid[1][2] + m[1] + s[2] + r[1] + *ptr + h.first() + h.b + shape.at(1) + f(1) + x[1]*float64(n)
}
`, seed, w.block(3, 5))
}

func (w *writer) block(depth, length int) string {
	var text strings.Builder
	for range 1 + w.IntN(length) + length/2 {
		choices := statements
		if depth <= 1 {
			choices = slices.DeleteFunc(slices.Clone(choices), func(s string) bool { return strings.Contains(s, "$B") || strings.Contains(s, "$L") })
		}
		if w.loops > 0 && w.IntN(4) == 0 {
			choices = jumps
		}
		text.WriteString(w.expand(choices, depth) + "\n")
	}
	return text.String()
}

var nonterminal = regexp.MustCompile(`\$[A-Z]`)

// expand picks one of the productions.
func (w *writer) expand(productions []string, depth int) string {
	outer, declared := w.variables, ""
	defer func() { w.variables = outer }()
	one := func(choices ...string) string { return w.expand(choices, depth-1) }
	return nonterminal.ReplaceAllStringFunc(productions[w.IntN(len(productions))], func(symbol string) string {
		switch symbol[1] {
		case 'E':
			if depth <= 0 || w.IntN(3) == 0 {
				return one(leaves...)
			}
			return one(expressions...)
		case 'C':
			if depth <= 0 {
				return one(conditions[:2]...)
			}
			return one(conditions...)
		case 'T':
			return one(append([]string{"$P.a", "$P.b", "$S[$I]", "arr[$I]", "(*ptr)", "a", "b", "c"}, w.variables...)...)
		case 'A':
			return one("a", "b", "x[$I]", "$K")
		case 'S':
			return one("s", "x", "arr[:]", "h.list")
		case 'R':
			return one("$S", "r", "data")
		case 'P':
			return one("p", "h.pair")
		case 'I':
			return fmt.Sprint(w.IntN(4))
		case 'K':
			return fmt.Sprintf("%.3f", 0.1+w.Float64())
		case 'V':
			if declared == "" {
				w.count++
				declared = fmt.Sprint("v", w.count)
			}
			return declared
		case 'L':
			w.loops++
			defer func() { w.loops-- }()
		}
		if declared != "" {
			w.variables = append(slices.Clone(outer), declared)
		}
		return w.block(depth-1, 2)
	})
}
