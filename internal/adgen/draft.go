package adgen

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A draft is one printing of the output file.
type draft struct {
	scope   *types.Scope      // of the user's package
	names   map[string]string // of the declarations and the imports, by a key of each
	taken   map[string]bool
	imports map[string]string // paths by name

	twins, types, helpers []string // the declarations, in the order of the file

	callers   map[*function]place // the first call of each function that has been printed
	decisions map[*function][]decision
	current   *printing

	copies             []copied
	recognising        []*bit // the funcs that are looked up among the declared ones
	stripped, asserted []typed
	refusals, warnings []Note
	guards             []decision // those that no caller can merge
}

// A printing is the state of the declaration that is being printed.
type printing struct {
	uses      map[string]bool // the package-level names that it mentions
	decisions []decision      // that are not merged so far
	comments  map[*ast.Comment]bool
	place     place
}

func newPrinting(at place) *printing {
	return &printing{uses: make(map[string]bool), comments: make(map[*ast.Comment]bool), place: at}
}

func newDraft(p *program, roots []root) *draft {
	d := &draft{
		scope: p.own.Types.Scope(), names: make(map[string]string), taken: make(map[string]bool),
		imports: make(map[string]string), callers: make(map[*function]place), decisions: make(map[*function][]decision),
		current: newPrinting(place{}),
	}
	for _, r := range roots {
		d.taken[r.obj.Name()+"AD"] = true
		if r.byHand != nil {
			d.warnings = append(d.warnings, Note{
				At:   p.position(p.own, r.byHand.Pos()),
				Text: fmt.Sprintf("%s is written by hand, so no twin of %s is generated", r.byHand.Name(), shortName(r.obj)),
			})
		}
	}
	return d
}

// reserve returns the first of the names that is free, or else the last with a number.
func (d *draft) reserve(names ...string) string {
	for i := 0; ; i++ {
		name := names[min(i, len(names)-1)]
		if i >= len(names) {
			name += strconv.Itoa(i - len(names) + 2)
		}
		if !d.taken[name] && d.scope.Lookup(name) == nil {
			d.taken[name] = true
			return name
		}
	}
}

// use notes that the current declaration mentions a name of the package or the universe.
func (d *draft) use(name string) string {
	d.current.uses[name] = true
	return name
}

// declare returns the name of a declaration, which it adds to a section the first time.
func (d *draft) declare(section *[]string, key, wanted string, text func(name string) string) string {
	if d.names[key] == "" {
		d.names[key] = d.reserve(wanted)
		d.add(section, d.current.place, func() string { return text(d.names[key]) })
	}
	return d.use(d.names[key])
}

// add prints a declaration, which comes before those that it brings in.
func (d *draft) add(section *[]string, at place, text code) *printing {
	outer, inner := d.current, newPrinting(at)
	i := len(*section)
	*section = append(*section, "")
	d.current = inner
	printed := inner.nameLocals(text())
	(*section)[i], d.current = printed, outer
	return inner
}

// qualified returns the name by which the output refers to a member of a package.
func (g *generator) qualified(pkg *types.Package, name string) string {
	if pkg == nil || pkg == g.own.Types {
		return g.use(name)
	}
	key := "import " + pkg.Path()
	if g.names[key] == "" {
		g.names[key] = g.reserve(pkg.Name())
		g.imports[g.names[key]] = pkg.Path()
	}
	return g.use(g.names[key]) + "." + name
}

// ad returns the name of a member of package ad.
func (g *generator) ad(name string) string { return g.qualified(g.byPath[adPath].Types, name) }

// Until a declaration is complete, its local names stand between two marks, so
// that one which hides a name that the translation has brought in can be changed.
const localMark = "\x01"

var markedLocal = regexp.MustCompile(localMark + `([^` + localMark + `]*)` + localMark)

func local(name string) string { return localMark + name + localMark }

func (p *printing) nameLocals(text string) string {
	return markedLocal.ReplaceAllStringFunc(text, func(marked string) string {
		name := strings.Trim(marked, localMark)
		if !p.uses[name] {
			return name
		}
		for name += "_"; p.uses[name] || strings.Contains(text, local(name)); {
			name += "_"
		}
		return name
	})
}

// temporary returns a name that the function's source does not use, with a
// number unless that is negative.
func (f *function) temporary(name string, number int) string {
	if number >= 0 {
		name += strconv.Itoa(number)
	}
	for f.usage != nil && f.usage.names[name] {
		name += "_"
	}
	return local(name)
}

// camel joins words into one name, each with a capital.
func camel(words ...string) string {
	var name strings.Builder
	for _, word := range strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		first, size := utf8.DecodeRuneInString(word)
		name.WriteRune(unicode.ToUpper(first))
		name.WriteString(word[size:])
	}
	return name.String()
}
