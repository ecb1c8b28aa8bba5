// Package support holds the declarations that adgen copies into its output when
// a twin needs them. Nothing imports it, so that generated code depends only on
// the public API.
package support

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strconv"

	"github.com/ad/ad"
)

// adMerge runs body, which assigns nothing but the cells, so that its comparisons leave no guards.
func adMerge(body func(), cells ...*ad.Var) {
	values := make([]ad.Var, 2*len(cells))
	before, after := values[:len(cells)], values[len(cells):]
	store := func(values []ad.Var) {
		for i, cell := range cells {
			*cell = values[i]
		}
	}
	for i, cell := range cells {
		before[i] = *cell
	}
	ad.BranchTuple(after, func(y []ad.Var) {
		defer store(before)
		body()
		for i, cell := range cells {
			y[i] = *cell
		}
	})
	store(after)
}

// adTry runs find, which looks for the cells of an adMerge, and ignores its panic. The
// original may never reach the assignment whose index is out of range.
func adTry(find func()) {
	defer func() { _ = recover() }()
	find()
}

// adPeek returns the value of x for printing. It leaves no guard.
func adPeek(x ad.Var) float64 {
	v, _ := strconv.ParseFloat(x.String(), 64)
	return v
}

// adField returns the address of an unexported field of the struct that p points to.
func adField[T any](p any, name string) *T {
	field := reflect.ValueOf(p).Elem().FieldByName(name)
	if want := reflect.TypeFor[T](); field.Kind() != want.Kind() || field.Type().Size() != want.Size() {
		panic("field " + name + " of " + reflect.TypeOf(p).String() + " has changed: run adgen again")
	}
	return (*T)(field.Addr().UnsafePointer())
}

// adUnexported returns v as a T, if its type, which is laid out as T, is the one described.
func adUnexported[T any](v any, path, name string) (t T, ok bool) {
	typ := reflect.TypeOf(v)
	if typ == nil || typ.String() != name {
		return t, false
	}
	if typ.PkgPath() != path && (typ.Kind() != reflect.Pointer || typ.Elem().PkgPath() != path) {
		return t, false
	}
	if typ.Size() != reflect.TypeFor[T]().Size() {
		panic(name + " has changed: run adgen again")
	}
	p := reflect.New(typ)
	p.Elem().Set(reflect.ValueOf(v))
	return *(*T)(p.UnsafePointer()), true
}

// adNoTwin returns the message for a call of a method on a type that adgen has not seen.
func adNoTwin(v any, method string) string {
	if v == nil {
		return "call of " + method + " on a nil interface"
	}
	return reflect.TypeOf(v).String() + " has no twin of " + method + ": mention the type in the package, and run adgen again"
}

// adSameFunc reports whether f is the function g, which is declared in a package.
func adSameFunc(f, g any) bool { return reflect.ValueOf(f).Pointer() == reflect.ValueOf(g).Pointer() }

// adMin is Go's min, which the package hides.
func adMin[T cmp.Ordered](values ...T) T { return slices.Min(values) }

// adMax is Go's max, which the package hides.
func adMax[T cmp.Ordered](values ...T) T { return slices.Max(values) }

// adDotData is ad.DotConst with the data first.
func adDotData(c []float64, a []ad.Var) ad.Var { return ad.DotConst(a, c) }

// adSorter makes a sort.Interface of three functions.
func adSorter(length func() int, less func(i, j int) bool, swap func(i, j int)) sort.Interface {
	return adSortable{length, less, swap}
}

type adSortable struct {
	length func() int
	less   func(i, j int) bool
	swap   func(i, j int)
}

func (s adSortable) Len() int           { return s.length() }
func (s adSortable) Less(i, j int) bool { return s.less(i, j) }
func (s adSortable) Swap(i, j int)      { s.swap(i, j) }

// ComplexAD is the twin of complex128.
type ComplexAD struct{ Re, Im ad.Var }

// Add returns a + b.
func (a ComplexAD) Add(b ComplexAD) ComplexAD { return ComplexAD{a.Re.Add(b.Re), a.Im.Add(b.Im)} }

// Sub returns a − b.
func (a ComplexAD) Sub(b ComplexAD) ComplexAD { return ComplexAD{a.Re.Sub(b.Re), a.Im.Sub(b.Im)} }

// Neg returns −a.
func (a ComplexAD) Neg() ComplexAD { return ComplexAD{a.Re.Neg(), a.Im.Neg()} }

// Mul returns a·b.
func (a ComplexAD) Mul(b ComplexAD) ComplexAD {
	return ComplexAD{a.Re.Mul(b.Re).Sub(a.Im.Mul(b.Im)), a.Re.Mul(b.Im).Add(a.Im.Mul(b.Re))}
}

// Div returns a / b. It scales b first, so that |b|² cannot overflow.
func (a ComplexAD) Div(b ComplexAD) ComplexAD {
	scale := b.Re.Abs().Max(b.Im.Abs()).StopGradient()
	re, im := b.Re.Div(scale), b.Im.Div(scale)
	product, norm := a.Mul(ComplexAD{re, im.Neg()}), b.Re.Mul(re).Add(b.Im.Mul(im))
	return ComplexAD{product.Re.Div(norm), product.Im.Div(norm)}
}

// Equal reports whether a and b have equal values.
func (a ComplexAD) Equal(b ComplexAD) bool { return a.Re.Equal(b.Re) && a.Im.Equal(b.Im) }

func adComplex(re, im ad.Var) ComplexAD { return ComplexAD{re, im} }

func adLiftComplex(z complex128) ComplexAD { return ComplexAD{ad.Const(real(z)), ad.Const(imag(z))} }

func adReadComplex(z ComplexAD) complex128 { return complex(z.Re.Value(), z.Im.Value()) }

func adPeekComplex(z ComplexAD) complex128 { return complex(adPeek(z.Re), adPeek(z.Im)) }
