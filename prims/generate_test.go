package prims

import (
	"flag"
	"fmt"
	"go/format"
	"math"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/special"
)

// The generator of package ad's methods lives here so that the table need not
// be exported.

var update = flag.Bool("update", false, "rewrite the generated methods of package ad")

const generatedFile = "../methods_gen.go"

func TestGeneratedCodeIsCurrent(t *testing.T) {
	want, err := format.Source([]byte(generate()))
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(generatedFile, want, 0o644))
	}
	got, err := os.ReadFile(generatedFile)
	require.NoError(t, err)
	require.Equal(t, string(want), strings.ReplaceAll(string(got), "\r\n", "\n"), "run go generate ./...")
}

func generate() string {
	var b strings.Builder
	b.WriteString(`// Code generated from the table in package prims by go generate. DO NOT EDIT.

package ad

import (
	"math"

	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)
`)
	for _, op := range All() {
		if table[op].doc == "" {
			continue
		}
		m := method{op, []string{"a.v", "b.v", "c.v"}[:op.Arity()]}
		varParams, body := []string{"", "b Var", "b, c Var"}[op.Arity()-1], m.body()
		tensorParams, tensors := []string{"", "u Tensor", "u, v Tensor"}[op.Arity()-1], "t, u, v"[:3*op.Arity()-2]
		if op == Jn || op == Yn {
			m.operands[1] = "float64(n)"
			varParams, body = "n int", m.unaryBody("float64(n)")
			tensorParams, tensors = "n int", "t, Const(float64(n)).Tensor()"
		}
		fmt.Fprintf(&b, "\n// %s returns %s.\nfunc (a Var) %[1]s(%[3]s) Var {\n%s\n}\n", m.name(),
			strings.ReplaceAll(table[op].doc, "\n", "\n// "), varParams, body)
		fmt.Fprintf(&b, "\n// %s is [Var.%[1]s] for each element.\nfunc (t Tensor) %[1]s(%s) Tensor { return elementwise(prims.%[1]s, %[3]s) }\n",
			m.name(), tensorParams, tensors)
		if slices.Contains([]Op{Add, Sub, Mul, Div, Pow, Mod, Min, Max}, op) {
			fmt.Fprintf(&b, "\n// %sConst is %[1]s with a constant scalar.\nfunc (t Tensor) %[1]sConst(c float64) Tensor { return t.%[1]s(Const(c).Tensor()) }\n", m.name())
			m.operands = []string{"a.v", "c"}
			fmt.Fprintf(&b, "\n// %sConst is %[1]s with a constant operand.\nfunc (a Var) %[1]sConst(c float64) Var {\n%s\n}\n",
				m.name(), m.constBody())
		}
	}
	return b.String()
}

// A method is a primitive with Go expressions for its operands.
type method struct {
	op       Op
	operands []string
}

// name turns "erf_derivative" into "ErfDerivative".
func (m method) name() string {
	words := strings.Split(strings.NewReplacer("logaddexp", "log_add_exp", "muladd", "mul_add", "cdf", "CDF").Replace(m.op.String()), "_")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func (m method) body() string {
	rules, op := table[m.op].rules, "prims."+m.name()
	switch {
	case m.op.Routes():
		return fmt.Sprintf("if %s != 0 {\nreturn route(%s, [3]Var{a, b}, 0)\n}\nreturn route(%[2]s, [3]Var{a, b}, 1)",
			m.source(rules[0].args[0], ""), op)
	case rules[0] == nil:
		return fmt.Sprintf("return flat(%s, a, %s, %s)", op, []string{"Var{}", "b"}[len(rules)-1], m.value())
	case len(rules) == 1:
		return m.unaryBody("0")
	case len(rules) == 3 && cheap(rules[0]):
		return fmt.Sprintf("return a.ternary(%s, b, c, %s, %s, %s, %s)",
			op, m.value(), m.partial(0), m.partial(1), m.partial(2))
	case rules[1] == nil:
		return fmt.Sprintf("return variables{}.Apply(%s, [3]Var{a, b})", op) // which gives b no edge
	case cheap(rules[0]) && cheap(rules[1]):
		return fmt.Sprintf("return a.binary(%s, b, %s, %s, %s)", op, m.value(), m.partial(0), m.partial(1))
	}
	// Only the partials by variables are worth computing.
	partials, record := "da, db", "binary(%s, b"
	if len(rules) == 3 {
		partials, record = "da, db, dc", "ternary(%s, b, c"
	}
	body := fmt.Sprintf("z := %s\nvar %s float64\n", m.value(), partials)
	for i, rule := range rules {
		body += fmt.Sprintf("if %c.r != nil {\nd%[1]c = %s\n}\n", "abc"[i], m.source(rule, "z"))
	}
	return body + fmt.Sprintf("return a."+record+", z, %s)", op, partials)
}

// constBody is body for a second operand that is the float64 c.
func (m method) constBody() string {
	if m.op.Routes() {
		return fmt.Sprintf("return a.%s(Const(c))", m.name())
	}
	return m.unaryBody("c")
}

func (m method) unaryBody(second string) string {
	rule := table[m.op].rules[0]
	if both := withDerivative[m.op]; both != nil {
		return fmt.Sprintf("z, da := %s(a.v)\nreturn a.unary(prims.%s, 0, z, da)", functionName(reflect.ValueOf(both).Pointer()), m.name())
	}
	if cheap(rule) && operators[m.op] != "" {
		return fmt.Sprintf("return a.unary(prims.%s, %s, %s, %s)", m.name(), second, m.value(), m.partial(0))
	}
	return fmt.Sprintf("z := %s\nif a.r == nil {\nreturn Const(z)\n}\nreturn a.unary(prims.%s, %s, z, %s)",
		m.value(), m.name(), second, m.source(rule, "z"))
}

func (m method) value() string        { return apply(m.op, m.operands) }
func (m method) partial(i int) string { return m.source(table[m.op].rules[i], group(m.value())) }

// source returns e in Go, with z standing for the result.
func (m method) source(e *expr, z string) string {
	switch e.kind {
	case operand:
		return m.operands[e.index]
	case result:
		return z
	case staged:
		return m.source(e.args[0], z)
	case literal:
		if math.IsInf(e.value, 0) {
			return fmt.Sprintf("math.Inf(%g)", math.Copysign(1, e.value))
		}
		return strconv.FormatFloat(e.value, 'g', -1, 64)
	}
	var args []string
	for _, a := range e.args {
		s := m.source(a, z)
		if operators[e.op] != "" && a.kind == call && operators[a.op] != "" {
			s = group(s)
		}
		args = append(args, s)
	}
	return apply(e.op, args)
}

func group(s string) string { return "(" + s + ")" }

// Operators cost less of the inlining budget than calls, and the methods of
// these primitives must inline.
var operators = map[Op]string{
	Add: "%s + %s", Sub: "%s - %s", Mul: "%s * %s", Div: "%s / %s",
	Neg: "-%s", Square: "%s * %[1]s", Recip: "1 / %s",
}

func apply(op Op, args []string) string {
	if layout := operators[op]; layout != "" && len(args) == 1 {
		return fmt.Sprintf(layout, args[0])
	} else if layout != "" {
		return fmt.Sprintf(layout, args[0], args[1])
	}
	f := table[op].value
	pc := reflect.ValueOf(f.unary).Pointer() | reflect.ValueOf(f.binary).Pointer() | reflect.ValueOf(f.ternary).Pointer()
	if f.general != nil {
		pc = reflect.ValueOf(f.general).Pointer()
		for _, n := range slices.Backward(f.orders) {
			args = slices.Concat([]string{strconv.Itoa(n)}, args)
		}
	}
	return functionName(pc) + "(" + strings.Join(args, ", ") + ")"
}

func functionName(pc uintptr) string { return path.Base(runtime.FuncForPC(pc).Name()) }

// withDerivative has functions that give a primitive's value and its rule for less than the two cost.
var withDerivative = map[Op]func(float64) (float64, float64){
	Sigmoid: special.SigmoidAndDerivative, Softplus: special.SoftplusAndDerivative,
}

func TestValuesWithDerivativesFollowTheTable(t *testing.T) {
	for op, both := range withDerivative {
		rule := table[op].rules[0]
		require.True(t, rule.kind == call && len(rule.args) == 1 && rule.args[0].kind == operand, op)
		for _, x := range []float64{math.Inf(-1), -800, -30, -0.7, 0, 1e-300, 0.2, 40, 800, math.Inf(1)} {
			value, derivative := both(x)
			require.Equal(t, [2]float64{op.Eval(x, 0, 0), rule.op.Eval(x, 0, 0)}, [2]float64{value, derivative}, "%v at %v", op, x)
		}
	}
}

// cheap reports whether e costs less than testing whether it is needed.
func cheap(e *expr) bool {
	if e.kind == staged {
		return cheap(e.args[0])
	}
	costly := func(a *expr) bool { return !cheap(a) }
	return e.kind != call || operators[e.op] != "" && !slices.ContainsFunc(e.args, costly)
}
