package adgen

import (
	"go/types"
	"slices"
)

// A form describes the twin of a type.
type form struct {
	capable bool   // a value of the type can be active
	refers  bool   // the type holds a reference to something that is capable
	parts   []*bit // of a struct's fields, or of a func's parameters and then results
	shares  *bit   // on if the twin differs from the type behind a reference
	boxed   *bit   // on if active interfaces hold the twin rather than the type
}

func (g *generator) form(t types.Type) *form {
	if f, ok := g.forms.At(t).(*form); ok {
		return f
	}
	f := &form{capable: reaches(t, true, func(t types.Type) bool { return isNumber(t) || isBox(t) })}
	g.forms.Set(t, f)
	if !f.capable {
		return f
	}
	f.boxed = new(bit)
	switch u := t.Underlying().(type) {
	case *types.Basic:
	case *types.Array:
		elem := g.form(u.Elem())
		f.refers, f.shares = elem.refers, elem.shares
	case *types.Struct, *types.Signature:
		if !types.Identical(t, u) {
			// Types that convert to each other must have twins that do.
			shared := g.form(u)
			f.refers, f.parts, f.shares = shared.refers, shared.parts, shared.shares
			break
		}
		g.formParts(f, u)
	default:
		f.refers, f.shares = true, &bit{on: true}
	}
	return f
}

// formParts completes the form of an unnamed struct or func type.
func (g *generator) formParts(f *form, t types.Type) {
	// The form is complete before any other is looked at, as those may lead back to it.
	_, isFunc := t.(*types.Signature)
	parts := components(t)
	f.parts, f.shares = make([]*bit, len(parts)), &bit{on: isFunc}
	f.refers = reaches(t, true, isReference)
	for i, part := range parts {
		if f.parts[i] = g.newBit(part); !isFunc {
			g.when(func() {
				g.when(func() { g.set(f.shares, cause{}) }, g.form(part).shares)
			}, f.parts[i])
		}
	}
}

// newBit returns a bit for a value of type t.
func (g *generator) newBit(t types.Type) *bit {
	if t == nil || !g.form(t).capable {
		return nil
	}
	return new(bit)
}

// activateAll makes every float in the twin of t active.
func (g *generator) activateAll(t types.Type, why cause) {
	_, isFunc := t.Underlying().(*types.Signature)
	reaches(t, isFunc, func(t types.Type) bool {
		_, stop := t.Underlying().(*types.Signature)
		if parts := g.form(t).parts; parts != nil && (isFunc || !stop) {
			for i, part := range components(t) {
				if reaches(part, isFunc, isNumber) {
					g.set(parts[i], why)
				}
			}
		}
		return false
	})
}

// holdsFloats reports whether a parameter of type t is differentiated by default.
func holdsFloats(t types.Type) bool {
	_, isFunc := t.Underlying().(*types.Signature)
	return reaches(t, isFunc, isNumber)
}

// components returns the types that t is made of.
func components(t types.Type) []types.Type {
	var all []types.Type
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for field := range u.Fields() {
			all = append(all, field.Type())
		}
	case *types.Signature:
		all = append(typesOf(u.Params()), typesOf(u.Results())...)
	case interface{ Elem() types.Type }:
		all = append(all, u.Elem())
	}
	return all
}

func typesOf(tuple *types.Tuple) []types.Type {
	var all []types.Type
	for v := range tuple.Variables() {
		all = append(all, v.Type())
	}
	return all
}

// reaches reports whether t, or anything that it is made of, is wanted.
func reaches(t types.Type, intoFuncs bool, wanted func(types.Type) bool) bool {
	var named []types.Type
	var visit func(types.Type) bool
	visit = func(t types.Type) bool {
		if _, ok := types.Unalias(t).(*types.Named); ok {
			if containsType(named, t) {
				return false
			}
			named = append(named, t)
		}
		if wanted(t) {
			return true
		}
		_, isFunc := t.Underlying().(*types.Signature)
		return (intoFuncs || !isFunc) && slices.ContainsFunc(components(t), visit)
	}
	return visit(t)
}

func containsType(list []types.Type, t types.Type) bool {
	return slices.ContainsFunc(list, func(u types.Type) bool { return types.Identical(t, u) })
}

func isRecursive(t types.Type) bool {
	return slices.ContainsFunc(components(t), func(part types.Type) bool {
		return reaches(part, true, func(u types.Type) bool { return types.Identical(t, u) })
	})
}

func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

func hasKind(t types.Type, kinds ...types.BasicKind) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && slices.Contains(kinds, basic.Kind())
}

func isFloat(t types.Type) bool   { return hasKind(t, types.Float64, types.UntypedFloat) }
func isComplex(t types.Type) bool { return hasKind(t, types.Complex128, types.UntypedComplex) }
func isNumber(t types.Type) bool  { return isFloat(t) || isComplex(t) }

var errorType = types.Universe.Lookup("error").Type().Underlying().(*types.Interface)

// isBox reports whether t is an interface that may hold twins. An error never does.
func isBox(t types.Type) bool { return types.IsInterface(t) && !types.Implements(t, errorType) }

func isReference(t types.Type) bool {
	return !is[*types.Basic](t) && !is[*types.Struct](t) && !is[*types.Array](t)
}

// elem returns the element type of a slice, array, map, pointer or channel.
func elem(t types.Type) types.Type {
	return t.Underlying().(interface{ Elem() types.Type }).Elem()
}

// pointee returns what t points to, or t itself if it is no pointer.
func pointee(t types.Type) types.Type {
	if is[*types.Pointer](t) {
		return elem(t)
	}
	return t
}

// typeID returns a number that identical types share, in every attempt.
func (l *lessons) typeID(t types.Type) int {
	if l.typeIDs.At(t) == nil {
		l.typeIDs.Set(t, l.typeIDs.Len())
	}
	return l.typeIDs.At(t).(int)
}
