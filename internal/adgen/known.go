package adgen

import (
	"go/types"
	"slices"
	"strings"
)

const (
	gonum     = "gonum.org/v1/gonum/"
	cgoPrefix = "_Cfunc_" // cgo turns C.f into a call of _Cfunc_f
)

// methods lists the functions of floats that are methods of ad.Var with the same
// name, and with the first argument as the receiver.
var methods = map[string]string{
	"math": `Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Cbrt Ceil Copysign Cos Cosh Dim Erf Erfc Erfcinv Erfinv
		Exp Exp2 Expm1 FMA Floor Frexp Gamma Hypot J0 J1 Ldexp Log Log10 Log1p Log2 Logb Max Min Mod Modf Pow Remainder
		Round RoundToEven Sin Sincos Sinh Sqrt Tan Tanh Trunc Y0 Y1`,
	gonum + "mathext": "Beta Digamma GammaIncReg GammaIncRegComp Lbeta NormalQuantile RegIncBeta",
}

// templates gives the twins of other functions. An argument is active if it is
// written $0, and as it was if #0. The first template that fits is used.
var templates = map[string][]string{
	"math.Pow": {"$0.PowConst(#1)", "$0.Pow($1)"},
	"math.Jn":  {"$1.Jn(#0)"},
	"math.Yn":  {"$1.Yn(#0)"},

	gonum + "floats.Dot":                     {"ad.DotConst($0, #1)", "adDotData(#0, $1)", "ad.Dot($0, $1)"},
	gonum + "floats.LogSumExp":               {"ad.LogSumExp($0)"},
	gonum + "floats.Sum":                     {"ad.Sum($0)"},
	gonum + "internal/asm/f64.L2NormUnitary": {"ad.Norm($0)"},

	"standin.lgamma": {"$0.Lgamma()"},
	"standin.norm":   {"ad.Norm($0)"},
	"standin.sorter": {"adSorter(#0, #1, #2)"},

	// These only move elements about, so they work on twins as they are.
	"slices.Insert":         {"slices.Insert($0, #1, $2)"},
	"slices.Replace":        {"slices.Replace($0, #1, #2, $3)"},
	"slices.SortFunc":       {"slices.SortFunc($0, $1)"},
	"slices.SortStableFunc": {"slices.SortStableFunc($0, $1)"},
	"sort.Slice":            {"sort.Slice($0, #1)"},
	"sort.SliceIsSorted":    {"sort.SliceIsSorted($0, #1)"},
	"sort.SliceStable":      {"sort.SliceStable($0, #1)"},
}

// withStandIns lists the packages for some of whose functions there are stand-ins.
var withStandIns = []string{
	"math", "math/cmplx", "maps", "slices", "sort",
	gonum + "floats", gonum + "internal/asm/f64", gonum + "num/quat", gonum + "spatial/r3",
}

// fullName returns the path of obj's package, a dot, and its short name.
func fullName(obj types.Object) string {
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return obj.Pkg().Path() + "." + shortName(obj)
}

// templatesFor returns the templates of the twin of c.
func templatesFor(c callee) []string {
	if all, ok := templates[fullName(c.obj)]; ok || c.obj.Pkg() == nil {
		return all
	}
	if !slices.Contains(strings.Fields(methods[c.obj.Pkg().Path()]), shortName(c.obj)) {
		return nil
	}
	return []string{"$0." + c.obj.Name() + "(" + strings.Join([]string{"$1", "$2"}[:c.inputs()-1], ", ") + ")"}
}

// standIn returns the function that is translated for c.
func (p *program) standIn(c callee) callee {
	if pkg := c.obj.Pkg(); pkg != nil && slices.Contains(withStandIns, pkg.Path()) {
		if fn, ok := p.standIns.Types.Scope().Lookup(pkg.Name() + shortName(c.obj)).(*types.Func); ok {
			return newCallee(fn, c.typeArguments)
		}
	}
	return c
}

// translatedStandard lists the packages of the standard library whose source is translated.
var translatedStandard = []string{"cmp", "container/heap", "container/list", "maps", "slices", "sort"}

// isMatrixPackage reports whether pkg is one of gonum's for linear algebra.
func isMatrixPackage(pkg *types.Package) bool {
	rest, ok := strings.CutPrefix(pkg.Path(), gonum)
	top, _, _ := strings.Cut(rest, "/")
	return ok && (top == "mat" || top == "blas" || top == "lapack")
}

// isLibrary reports whether pkg is package ad, or one of those beside it that users import.
func isLibrary(pkg *types.Package) bool {
	rest, ok := strings.CutPrefix(pkg.Path(), adPath)
	return ok && slices.Contains([]string{"", "/linalg", "/optim", "/solve"}, rest)
}

// opaque reports whether adgen keeps out of the source of a package.
func (p *program) opaque(pkg *types.Package) bool {
	if pkg == nil || isMatrixPackage(pkg) || isLibrary(pkg) {
		return true
	}
	loaded := p.byPath[pkg.Path()]
	standard := loaded.Module == nil && loaded != p.standIns && loaded != p.own
	return standard && !slices.Contains(translatedStandard, pkg.Path())
}

// searches lists functions that find a root partly by bisection. Their source is
// not translated, as the derivative of its steps is not that of the root.
var searches = []string{gonum + "mathext.GammaIncRegInv", gonum + "mathext.GammaIncRegCompInv", gonum + "mathext.InvRegIncBeta"}

// formats reports whether fn formats its arguments, and whether what it writes
// can come back to the program.
func formats(fn types.Object) (ok, comesBack bool) {
	if fn.Pkg() == nil {
		return false, false
	}
	switch name := fn.Name(); fn.Pkg().Path() {
	case "fmt":
		return !strings.Contains(strings.ToLower(name), "scan"), !strings.HasPrefix(name, "Print")
	case "log", "log/slog", "testing":
		return true, false
	case "strconv":
		return strings.HasPrefix(name, "Format") || strings.HasPrefix(name, "Append"), true
	}
	return false, false
}

// knownPure reports whether fn, whose source is not looked at, has no effects.
func knownPure(fn *types.Func) bool {
	if fn.Pkg() == nil {
		return true // the method of error
	}
	switch name := fn.Name(); fn.Pkg().Path() {
	case "math", "math/bits", "math/cmplx", gonum + "mathext":
		return true
	case adPath:
		return name == "Refuse" // a panic
	case "errors":
		return name != "As"
	case "fmt":
		return name == "Errorf" || strings.HasPrefix(name, "Sprint")
	case "slices":
		return name == "Clone"
	case gonum + "mat":
		return slices.Contains([]string{"At", "AtVec", "Dims", "Len", "RawRowView", "RawMatrix", "RawVector"}, name)
	}
	return false
}

// adviceFor says what to do about a function that cannot take a differentiated value.
func (p *program) adviceFor(c callee) string {
	byHand := "write its twin by hand, as " + p.handName(c)
	switch path := c.obj.Pkg().Path(); {
	case path == "math" && strings.Contains(c.obj.Name(), "bits") || path == "math" && strings.HasPrefix(c.obj.Name(), "Nextafter"):
		return "the bits of a float have no derivative; use arithmetic, math.Frexp, math.Signbit or math.Copysign"
	case path == "reflect" || path == "unsafe":
		return "reflection cannot be translated; use the value directly"
	case strings.HasPrefix(c.obj.Name(), cgoPrefix):
		return "it is written in C; call it from a Go function, and write the twin of that by hand, with ad.NewOp"
	case slices.Contains(searches, fullName(c.obj)):
		return "it searches for a root, and the steps of a search do not have the root's derivative; " + byHand + ", with solve.Bracketed"
	case isLibrary(c.obj.Pkg()):
		return "plain code cannot hand its derivatives to package " + c.obj.Pkg().Name() + "; write the twin of the calling function by hand"
	case isMatrixPackage(c.obj.Pkg()):
		return "gonum's matrices hold only plain numbers; keep differentiated values in slices, or write a twin of the calling function by hand, with ad.Tensor and package linalg"
	case p.opaque(c.obj.Pkg()):
		return "adgen does not translate package " + path + "; " + byHand
	}
	return "it has no body in Go (it may be assembly); " + byHand
}
