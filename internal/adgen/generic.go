package adgen

import "go/types"

// A substitution gives the type arguments of one instance of a generic function.
// Twins are never generic: each instance is translated by itself.
type substitution map[*types.TypeParam]types.Type

func (s substitution) apply(t types.Type) types.Type {
	if len(s) == 0 {
		return t
	}
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		if argument, ok := s[t]; ok {
			return argument
		}
	case *types.Pointer:
		return types.NewPointer(s.apply(t.Elem()))
	case *types.Slice:
		return types.NewSlice(s.apply(t.Elem()))
	case *types.Array:
		return types.NewArray(s.apply(t.Elem()), t.Len())
	case *types.Map:
		return types.NewMap(s.apply(t.Key()), s.apply(t.Elem()))
	case *types.Chan:
		return types.NewChan(t.Dir(), s.apply(t.Elem()))
	case *types.Tuple:
		return s.tuple(t)
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, s.tuple(t.Params()), s.tuple(t.Results()), t.Variadic())
	case *types.Struct:
		fields, tags := make([]*types.Var, t.NumFields()), make([]string, t.NumFields())
		for i := range fields {
			f := t.Field(i)
			fields[i], tags[i] = types.NewField(f.Pos(), f.Pkg(), f.Name(), s.apply(f.Type()), f.Embedded()), t.Tag(i)
		}
		return types.NewStruct(fields, tags)
	case *types.Interface:
		var methods []*types.Func
		for m := range t.Methods() {
			methods = append(methods, types.NewFunc(m.Pos(), m.Pkg(), m.Name(), s.apply(m.Type()).(*types.Signature)))
		}
		return types.NewInterfaceType(methods, nil).Complete()
	case *types.Named:
		if t.TypeArgs().Len() > 0 {
			// Without validation, there is no error.
			instance, _ := types.Instantiate(nil, t.Origin(), s.list(t.TypeArgs()), false)
			return instance
		}
		if isLocal(t.Obj()) && reaches(t, true, isTypeParam) && !isRecursive(t) {
			return s.apply(t.Underlying())
		}
	}
	return t
}

func (s substitution) tuple(t *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range t.Variables() {
		vars = append(vars, types.NewParam(v.Pos(), v.Pkg(), v.Name(), s.apply(v.Type())))
	}
	return types.NewTuple(vars...)
}

func (s substitution) list(list *types.TypeList) []types.Type {
	var all []types.Type
	for t := range list.Types() {
		all = append(all, s.apply(t))
	}
	return all
}

// instantiate gives the type parameters of fn, or of its receiver, their arguments.
func instantiate(fn *types.Func, arguments []types.Type) substitution {
	parameters := fn.Signature().TypeParams()
	if parameters.Len() == 0 {
		parameters = fn.Signature().RecvTypeParams()
	}
	s := make(substitution)
	for i := range parameters.Len() {
		s[parameters.At(i)] = arguments[i]
	}
	return s
}

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

// isLocal reports whether obj is declared inside a function.
func isLocal(obj types.Object) bool {
	return obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope()
}
