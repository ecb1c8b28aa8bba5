package adgen

import (
	_ "embed"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"sync"
)

//go:embed support/support.go
var supportSource string

// supportDecls returns the source of each declaration of package support. A type
// comes with its methods.
var supportDecls = sync.OnceValue(func() map[string]string {
	file, err := parser.ParseFile(token.NewFileSet(), "", supportSource, parser.ParseComments)
	if err != nil {
		panic(err)
	}
	decls := make(map[string]string)
	add := func(name string, doc *ast.CommentGroup, decl ast.Decl) {
		start := decl.Pos()
		if doc != nil {
			start = doc.Pos()
		}
		decls[name] += supportSource[start-file.FileStart:decl.End()-file.FileStart] + "\n\n"
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name
			if decl.Recv != nil {
				name = decl.Recv.List[0].Type.(*ast.Ident)
			}
			add(name.Name, decl.Doc, decl)
		case *ast.GenDecl:
			if spec, ok := decl.Specs[0].(*ast.TypeSpec); ok {
				add(spec.Name.Name, decl.Doc, decl)
			}
		}
	}
	return decls
})

// support returns the name of a declaration of package support, which it adds to the output.
func (g *generator) support(name string) string {
	return g.declare(&g.helpers, name, name, func(string) string { return g.expand(supportDecls()[name]) })
}

var placeholder = regexp.MustCompile(`[$#]\d|\b(ad|cmp|reflect|slices|sort|strconv)\.[A-Z]\w*|\bad[A-Z]\w*|\bComplexAD\b`)

// expand fills in a template. There $0 or #0 is the first argument, and the names
// of packages and of support code are those that the output gives them.
func (g *generator) expand(template string, arguments ...string) string {
	if strings.HasPrefix(template[min(2, len(template)):], ".") && template[0] == '$' {
		receiver := template[1] - '0'
		return primary(arguments[receiver]) + g.expand(template[2:], arguments...)
	}
	return placeholder.ReplaceAllStringFunc(template, func(word string) string {
		pkg, member, qualified := strings.Cut(word, ".")
		switch {
		case word[0] == '$' || word[0] == '#':
			return arguments[word[1]-'0']
		case !qualified:
			return g.support(word)
		case pkg == "ad":
			return g.ad(member)
		}
		return g.qualified(g.byPath[pkg].Types, member)
	})
}
