package adgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A root is a function that the user has asked for.
type root struct {
	callee
	active []bool      // by slot
	byHand *types.Func // the twin, if the user has written it
}

func (p *program) findRoots(names []string) ([]root, error) {
	declared := make(map[string]*types.Func)
	for _, file := range p.own.Syntax {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if fn, ok := p.own.TypesInfo.Defs[decl.Name].(*types.Func); ok && !p.source(fn).generated() {
					declared[shortName(fn)] = fn
				}
			}
		}
	}
	var roots []root
	var errs []error
	for _, argument := range names {
		name, list, listed := strings.Cut(argument, ":")
		name = strings.NewReplacer("(", "", ")", "", "*", "").Replace(name)
		fn := declared[name]
		if fn == nil {
			err := unknown("function", name, "package "+p.own.Name, slices.Sorted(maps.Keys(declared)))
			errs = append(errs, fmt.Errorf("%w (test files are not read, nor those that need -tags)", err))
			continue
		}
		r, err := p.newRoot(fn, list, listed)
		if err == nil && slices.ContainsFunc(roots, func(other root) bool { return other.obj == fn }) {
			err = fmt.Errorf("%s is named twice, and can have only one twin", name)
		}
		roots, errs = append(roots, r), append(errs, err)
	}
	return roots, errors.Join(errs...)
}

func (p *program) newRoot(fn *types.Func, list string, listed bool) (root, error) {
	c, err := withFloats(fn)
	if err != nil {
		return root{}, err
	}
	r := root{callee: c, byHand: p.handWritten(c)}
	if twin := p.existingTwin(c); twin != nil && r.byHand == nil {
		file := filepath.Base(p.fset.PositionFor(twin.Pos(), false).Filename)
		return r, fmt.Errorf("adgen has already written %s to %s; delete that file, or name it with -o", twin.Name(), file)
	}
	var names []string
	for i, v := range c.slots() {
		isReceiver := i == 0 && fn.Signature().Recv() != nil
		isResult := i >= c.inputs()
		r.active = append(r.active, holdsFloats(v.Type()) && (isResult || !listed && !isReceiver))
		if !isResult {
			names = append(names, v.Name())
		}
	}
	if listed {
		for name := range strings.SplitSeq(list, ",") {
			i := slices.Index(names, name)
			if i < 0 || name == "" {
				return r, unknown("parameter", name, shortName(fn), names)
			}
			if t := c.slots()[i].Type(); !holdsFloats(t) {
				return r, fmt.Errorf("parameter %s of %s has type %s, which holds no float64", name, shortName(fn), typeName(t))
			}
			r.active[i] = true
		}
	}
	if !slices.Contains(r.active[:c.inputs()], true) {
		return r, fmt.Errorf("%s: %s has no parameter that holds a float64 (float32 is not supported, and a receiver counts only if it is listed, as in Model.Loss:m)",
			p.position(p.own, fn.Pos()), shortName(fn))
	}
	return r, nil
}

// withFloats returns fn, with float64 for every type parameter that it has.
func withFloats(fn *types.Func) (callee, error) {
	sig := fn.Signature()
	var generic types.Type = sig
	if sig.Recv() != nil {
		generic = receiverType(fn).Origin()
	}
	arguments := slices.Repeat([]types.Type{float64Type}, sig.TypeParams().Len()+sig.RecvTypeParams().Len())
	if len(arguments) > 0 {
		if _, err := types.Instantiate(nil, generic, arguments, true); err != nil {
			return callee{}, fmt.Errorf("%s is generic and %w; name a function that calls it", shortName(fn), err)
		}
	}
	return newCallee(fn, arguments), nil
}

// rootFunction returns the twin of r, whose signature is fixed.
func (g *generator) rootFunction(r root) *function {
	f := g.newFunction(r.callee, r.active)
	f.isRoot = true
	for i, slot := range f.slots {
		if r.active[i] {
			g.set(slot.bit, cause{computed: true})
			g.activateAll(slot.typ, cause{computed: true})
			continue
		}
		v := r.slots()[i]
		f.outside(slot.bit, v.Pos(), fmt.Sprintf("%s, which is not differentiated", cmp.Or(v.Name(), "a result")))
	}
	f.build()
	return f
}

// unknown returns the error for a name that is none of the known ones.
func unknown(kind, name, where string, known []string) error {
	distanceTo := func(other string) int {
		_, method, _ := strings.Cut(other, ".")
		return min(distance(name, other), distance(name, method))
	}
	near := slices.Clone(known)
	slices.SortStableFunc(near, func(a, b string) int { return distanceTo(a) - distanceTo(b) })
	if len(near) == 0 {
		return fmt.Errorf("no %s %q in %s", kind, name, where)
	}
	limit := distanceTo(near[0]) + 1
	near = slices.DeleteFunc(near, func(other string) bool { return distanceTo(other) > limit })
	return fmt.Errorf("no %s %q in %s; the nearest: %s", kind, name, where, strings.Join(near[:min(len(near), 5)], ", "))
}

// distance counts the edits between a and b, ignoring case.
func distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
