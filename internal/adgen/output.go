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
func (g *generator) result(r Request) (*Result, error) {
	if len(g.refusals) > 0 {
		return nil, Refusal(tidy(g.refusals))
	}
	source, err := g.assemble(r)
	if err == nil {
		err = g.typeCheck(filepath.Join(g.own.Dir, filepath.Base(r.Output)), source)
	}
	if err != nil {
		return nil, err
	}
	result := &Result{Source: source, Warnings: tidy(g.warnings)}
	for _, d := range g.guards {
		if d.kind != recursion {
			result.Guards = append(result.Guards, d.guardNote())
		}
	}
	result.Guards = tidy(result.Guards)
	return result, nil
}

func (g *generator) assemble(r Request) ([]byte, error) {
	var body strings.Builder
	for _, decl := range slices.Concat(g.types, g.twins) {
		body.WriteString(decl + "\n\n")
	}
	for i, decl := range g.helpers {
		if i == 0 {
			body.WriteString(lineMark + supportFile + ":0\n\n")
		}
		body.WriteString(decl + "\n\n")
	}
	head := fmt.Sprintf("%s\n\npackage %s\n\n", Header, g.own.Name)
	file, err := parser.ParseFile(token.NewFileSet(), r.Output, head+g.importDecl(nil)+body.String(), 0)
	if err != nil {
		return nil, g.unparsed(err, head+g.importDecl(nil)+body.String())
	}
	text, err := format.Source([]byte(head + g.importDecl(file) + body.String()))
	if err != nil {
		return nil, err
	}
	return format.Source([]byte(lineDirectives(string(text))))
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

// lineDirectives turns the marks into //line directives, and drops those that say
// what counting the lines gives anyway. Line 0 stands for any line of a file.
func lineDirectives(text string) string {
	var out []string
	file, next := "", 0
	for line := range strings.Lines(text) {
		mark, ok := strings.CutPrefix(strings.TrimSpace(line), lineMark)
		if !ok {
			out, next = append(out, line), next+1
			continue
		}
		colon := strings.LastIndex(mark, ":")
		number, _ := strconv.Atoi(mark[colon+1:])
		// gofmt may yet change the length of a doc comment, so a declaration keeps its directive.
		if mark[:colon] == file && (number == 0 || number == next && line[0] == '\t') {
			continue
		}
		file, next = mark[:colon], max(number, 1)
		out = append(out, fmt.Sprintf("//line %s:%d\n", file, next))
	}
	return strings.Join(out, "")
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
func (g *generator) typeCheck(name string, source []byte) error {
	file, err := parser.ParseFile(g.fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	var refusal Refusal
	config := types.Config{Importer: g.program, Sizes: g.own.TypesSizes, Error: func(err error) {
		var e types.Error
		if errors.As(err, &e) && file.FileStart <= e.Pos && e.Pos <= file.FileEnd {
			refusal = append(refusal, Note{At: g.position(g.own, e.Pos), Text: fmt.Sprintf("the twin would not compile (%s); %s", e.Msg, adviceFault)})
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
