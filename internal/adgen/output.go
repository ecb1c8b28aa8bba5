package adgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// result turns the final draft into a file, and checks that it compiles.
func (g *generator) result(r Request, roots []root) (*Result, error) {
	if len(g.refusals) > 0 {
		return nil, Refusal(tidy(g.refusals))
	}
	marked, err := g.assemble(r, roots)
	if err != nil {
		return nil, err
	}
	output := filepath.Base(r.Output)
	if err := g.typeCheck(filepath.Join(g.own.Dir, output), lineDirectives(marked, "")); err != nil {
		return nil, err
	}
	source, err := format.Source([]byte(lineDirectives(marked, output)))
	if err != nil {
		return nil, err
	}
	result := &Result{Source: withOwnLines(source), Warnings: tidy(g.warnings)}
	for _, d := range g.guards {
		if d.kind != recursion {
			result.Guards = append(result.Guards, d.guardNote())
		}
	}
	result.Guards = tidy(result.Guards)
	return result, nil
}

// assemble returns the formatted file, which still has the marks of its lines.
func (g *generator) assemble(r Request, roots []root) (string, error) {
	var body strings.Builder
	body.WriteString(g.mentions(roots))
	for _, decl := range slices.Concat(g.types, g.twins) {
		body.WriteString(decl + "\n\n")
	}
	for i, decl := range g.helpers {
		if i == 0 {
			body.WriteString(anyLine + "\n")
		}
		body.WriteString(decl + "\n\n")
	}
	head := fmt.Sprintf("%s\n\n%spackage %s\n\n", Header, g.outputConstraint(roots), g.own.Name)
	file, err := parser.ParseFile(token.NewFileSet(), r.Output, head+g.importDecl(nil)+body.String(), 0)
	if err != nil {
		return "", g.unparsed(err, head+g.importDecl(nil)+body.String())
	}
	text, err := format.Source([]byte(head + g.importDecl(file) + body.String()))
	return string(text), err
}

// mentions returns a use of each unexported root, so that a linter does not call
// it unused where the program calls only its twin.
func (g *generator) mentions(roots []root) string {
	var lines string
	for _, r := range roots {
		name := r.obj.Name() + g.spellArguments(r.typeArguments)
		if r.receiver != nil {
			name = primary(g.spell(r.receiver.Type(), false)) + "." + r.obj.Name()
		}
		if !r.obj.Exported() && g.visible(r.obj) {
			lines += "var _ = " + name + "\n"
		}
	}
	if lines == "" {
		return ""
	}
	return "// What has a twin counts as used.\n" + lines + "\n"
}

// importDecl imports the packages that file uses, or all if it is nil. Code that
// was printed and then dropped may have brought in more.
func (g *generator) importDecl(file *ast.File) string {
	var groups [2][]string
	for _, name := range slices.SortedFunc(maps.Keys(g.imports), func(a, b string) int { return cmp.Compare(g.imports[a], g.imports[b]) }) {
		importPath := g.imports[name]
		if file != nil && !astutil.UsesImport(file, importPath) {
			continue
		}
		spec := strconv.Quote(importPath)
		if name != path.Base(importPath) {
			spec = name + " " + spec
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			groups[1] = append(groups[1], spec)
		} else {
			groups[0] = append(groups[0], spec)
		}
	}
	if len(groups[0])+len(groups[1]) == 0 {
		return ""
	}
	return "import (\n" + strings.Join(groups[0], "\n") + "\n\n" + strings.Join(groups[1], "\n") + "\n)\n\n"
}

const adviceFault = "this is a limit of adgen: write the line in another way, or write the function's twin by hand"

// unparsed explains a draft that is not Go.
func (g *generator) unparsed(err error, text string) error {
	var list scanner.ErrorList
	if !errors.As(err, &list) {
		return err
	}
	lines := strings.Split(text, "\n")[:list[0].Pos.Line]
	for _, line := range slices.Backward(lines) {
		if at, ok := strings.CutPrefix(strings.TrimSpace(line), lineMark); ok {
			return fmt.Errorf("%s: the twin would not compile (%s, in %q); %s", at, list[0].Msg, lines[len(lines)-1], adviceFault)
		}
	}
	return err
}

// typeCheck checks the output together with the rest of the package, whose own errors it ignores.
func (g *generator) typeCheck(name, source string) error {
	file, err := parser.ParseFile(g.fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	var refusal Refusal
	config := types.Config{Importer: g.program, Sizes: g.own.TypesSizes, Error: func(err error) {
		var e types.Error
		if errors.As(err, &e) && file.FileStart <= e.Pos && e.Pos <= file.FileEnd {
			at := g.position(g.own, e.Pos)
			at.Filename = strings.TrimPrefix(at.Filename, notTheUsers+"/")
			refusal = append(refusal, Note{At: at, Text: fmt.Sprintf("the twin would not compile (%s); %s", e.Msg, adviceFault)})
		}
	}}
	// Every error has been through config.Error.
	_, _ = config.Check(g.own.PkgPath, g.fset, append(slices.Clone(g.own.Syntax), file), nil)
	if len(refusal) > 0 {
		return Refusal(tidy(refusal))
	}
	return nil
}

// inGeneratedFile reports whether pos is in another file of the user's package that adgen wrote.
func (p *program) inGeneratedFile(pos token.Pos) bool {
	return slices.ContainsFunc(p.own.Syntax, func(file *ast.File) bool {
		return file.FileStart <= pos && pos <= file.FileEnd && source{file: file}.generated()
	})
}
