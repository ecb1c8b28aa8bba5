package adgen

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func (g *generator) typeOf(v value) string { return g.spell(v.typ, v.active()) }

// spell returns the source of t, or of its twin. Only structs and recursive
// types have twins with names: that of any other type is written out.
func (g *generator) spell(t types.Type, twin bool) string {
	t = types.Unalias(types.Default(t))
	twin = twin && g.form(t).capable
	if twin && types.IsInterface(t) {
		return g.use("any")
	}
	switch t := t.(type) {
	case *types.Basic:
		switch {
		case twin && isFloat(t):
			return g.ad("Var")
		case twin:
			return g.support("ComplexAD")
		case t.Kind() == types.UnsafePointer:
			return g.qualified(types.Unsafe, "Pointer")
		}
		return g.use(t.Name())
	case *types.Named:
		return g.spellNamed(t, twin)
	case *types.Pointer:
		return "*" + g.spell(t.Elem(), twin)
	case *types.Slice:
		return "[]" + g.spell(t.Elem(), twin)
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), g.spell(t.Elem(), twin))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", g.spell(t.Key(), false), g.spell(t.Elem(), twin))
	case *types.Chan:
		arrows := map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}
		return arrows[t.Dir()] + g.spell(t.Elem(), twin)
	case *types.Struct:
		return g.spellStruct(t, twin, !twin)
	case *types.Signature:
		return "func" + g.signature(g.partsOf(t, twin), t.Params().Len(), t.Variadic(), nil)
	case *types.Interface:
		if t.Empty() {
			return g.use("any")
		}
		var methods []string
		for m := range t.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(g.spell(m.Type(), false), "func"))
		}
		return "interface{ " + strings.Join(methods, "; ") + " }"
	}
	return t.String()
}

// partsOf returns the parts of a struct or func type, or those of its twin.
func (g *generator) partsOf(t types.Type, twin bool) []value {
	var parts []value
	for i, part := range components(t) {
		parts = append(parts, value{typ: part})
		if twin && g.form(t).capable {
			parts[i].bit = g.form(t).parts[i]
		}
	}
	return parts
}

// signature spells parameters and results. Names, if there are any, are by slot.
func (g *generator) signature(slots []value, inputs int, variadic bool, names []string) string {
	list := func(from, to int) string {
		var items []string
		following := ""
		for i := to - 1; i >= from; i-- {
			item := g.typeOf(slots[i])
			if variadic && i == inputs-1 {
				item = "..." + g.spell(elem(slots[i].typ), slots[i].active())
			}
			switch {
			case i >= len(names) || names[i] == "":
			case item == following:
				item = names[i]
			default:
				item, following = names[i]+" "+item, item
			}
			items = append([]string{item}, items...)
		}
		return "(" + strings.Join(items, ", ") + ")"
	}
	return list(0, inputs) + " " + list(inputs, len(slots))
}

// spellStruct spells a struct. Unless it must be exact, embedded fields become
// ordinary ones of the same name, since the types of some have other names.
func (g *generator) spellStruct(t *types.Struct, twin, exact bool) string {
	var fields []string
	for i, part := range g.partsOf(t, twin) {
		field := g.typeOf(part)
		if !exact || !t.Field(i).Embedded() {
			field = t.Field(i).Name() + " " + field
		}
		if exact && t.Tag(i) != "" {
			field += " " + strconv.Quote(t.Tag(i))
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return "struct{}"
	}
	return "struct {\n" + strings.Join(fields, "\n") + "\n}"
}

func (g *generator) spellNamed(t *types.Named, twin bool) string {
	obj := t.Obj()
	switch {
	case twin && !hasNamedTwin(t):
		return g.spell(t.Underlying(), true)
	case twin:
		return g.twinType(t)
	case g.nameable(t):
		return g.qualified(obj.Pkg(), obj.Name()) + g.spellArguments(substitution(nil).list(t.TypeArgs()))
	case types.IsInterface(t) && !isRecursive(t):
		return g.declare(&g.types, fmt.Sprint("copy ", g.typeID(t)), "ad"+g.typeWords(t), func(name string) string {
			return fmt.Sprintf("type %s = %s", name, g.spell(t.Underlying(), false))
		})
	}
	return g.declareType("copy", "ad"+g.typeWords(t), t, false, "is laid out as %s, which cannot be named here")
}

func hasNamedTwin(t types.Type) bool {
	if _, ok := types.Unalias(t).(*types.Named); !ok || is[*types.Struct](t) {
		return ok
	}
	// A cycle that passes through a struct is broken there.
	var cycles func(u types.Type, depth int) bool
	cycles = func(u types.Type, depth int) bool {
		for _, part := range components(u) {
			if types.Identical(part, t) || depth > 0 && !is[*types.Struct](part) && cycles(part, depth-1) {
				return true
			}
		}
		return false
	}
	return cycles(t, 8)
}

// nameable reports whether the output can refer to t itself.
func (g *generator) nameable(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return !ok || !isLocal(named.Obj()) && g.visible(named.Obj())
}

func (g *generator) spellArguments(arguments []types.Type) string {
	if len(arguments) == 0 {
		return ""
	}
	texts := make([]string, len(arguments))
	for i, t := range arguments {
		texts[i] = g.spell(t, false)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// twinType returns the name of the twin of t.
func (g *generator) twinType(t *types.Named) string {
	if pkg := t.Obj().Pkg(); isMatrixPackage(pkg) || isLibrary(pkg) {
		g.current.place.refuse(fmt.Sprintf("a %s cannot hold differentiated values; keep those in slices, and if this is data, leave it out by listing the parameters, as in Loss:x", typeName(t)))
		return t.Obj().Name()
	}
	name := g.typeWords(t) + "AD"
	if t.Obj().Pkg() == g.own.Types && !t.Obj().Exported() {
		first, size := utf8.DecodeRuneInString(name)
		name = string(unicode.ToLower(first)) + name[size:]
	}
	if byHand, ok := g.scope.Lookup(name).(*types.TypeName); ok && !g.inGeneratedFile(byHand.Pos()) {
		return g.use(name)
	}
	return g.declareType("twin", name, t, true, "is the twin of %s")
}

func (g *generator) declareType(kind, wanted string, t *types.Named, twin bool, comment string) string {
	return g.declare(&g.types, fmt.Sprint(kind, g.typeID(t)), wanted, func(name string) string {
		var definition string
		if s, ok := t.Underlying().(*types.Struct); ok {
			hidesEmbedded := slices.ContainsFunc(slices.Collect(s.Fields()), func(field *types.Var) bool {
				return field.Embedded() && !g.nameable(pointee(field.Type()))
			})
			definition = g.spellStruct(s, twin, !twin && !hidesEmbedded)
		} else {
			definition = g.spell(t.Underlying(), twin)
		}
		return fmt.Sprintf("// %s %s.\n%stype %[1]s %[4]s", name, fmt.Sprintf(comment, g.ownName(t)), g.credit(t.Obj()), definition)
	})
}

// ownName names t as the user's package would.
func (g *generator) ownName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == g.own.Types || pkg == g.standIns.Types {
			return ""
		}
		return pkg.Name()
	})
}

// typeWords describes t in words that can be part of a name.
func (g *generator) typeWords(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Slice:
		return g.typeWords(t.Elem()) + "Slice"
	case *types.Array:
		return g.typeWords(t.Elem()) + "Array"
	case *types.Pointer:
		return g.typeWords(t.Elem()) + "Pointer"
	case *types.Map:
		return g.typeWords(t.Elem()) + "Map"
	case *types.Named, *types.Basic:
		return camel(g.ownName(t))
	}
	return "Value"
}

// credit returns a line of comment that names the source of obj, if that is another module.
func (g *generator) credit(obj types.Object) string {
	pkg := g.byPath[obj.Pkg().Path()]
	if pkg == g.standIns || g.sameModule(pkg) {
		return ""
	}
	module := "the standard library"
	if pkg.Module != nil {
		module = strings.TrimSpace(pkg.Module.Path + " " + pkg.Module.Version)
	}
	return fmt.Sprintf("// It is derived from %s,\n// and is under the licence of %s.\n", g.position(pkg, obj.Pos()).Filename, module)
}
