package adgen

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
)

// portableTags select the Go forms of routines that also have assembly or use
// package unsafe. The source is read with them, but the output is built without.
var portableTags = []string{"noasm", "purego", "safe"}

// buildLine returns the expression of a file's //go:build line, or nil.
func buildLine(file *ast.File) constraint.Expr {
	for _, group := range file.Comments {
		for _, c := range group.List {
			if c.Pos() < file.Package && constraint.IsGoBuild(c.Text) {
				expr, _ := constraint.Parse(c.Text) // the go command has reported any error
				return expr
			}
		}
	}
	return nil
}

// mentionsPortable reports whether expr, which may be nil, has one of the portableTags.
func mentionsPortable(expr constraint.Expr) bool {
	switch e := expr.(type) {
	case *constraint.TagExpr:
		return slices.Contains(portableTags, e.Tag)
	case *constraint.NotExpr:
		return mentionsPortable(e.X)
	case *constraint.AndExpr:
		return mentionsPortable(e.X) || mentionsPortable(e.Y)
	case *constraint.OrExpr:
		return mentionsPortable(e.X) || mentionsPortable(e.Y)
	}
	return false
}

// onlyPortable reports whether obj, a member of the user's package, may be
// missing from a build without the portableTags.
func (p *program) onlyPortable(obj types.Object) bool {
	file := p.source(obj).file
	return file != nil && mentionsPortable(buildLine(file))
}

// outputConstraint returns the //go:build line that holds wherever all the roots
// exist, with a blank line after it, or nothing.
func (p *program) outputConstraint(roots []root) string {
	var terms []constraint.Expr
	for _, r := range roots {
		file := p.source(r.obj).file
		if expr := buildLine(file); expr != nil && !mentionsPortable(expr) {
			terms = append(terms, expr)
		}
		// A file that is in this build can name no other system or architecture.
		words := strings.Split(strings.TrimSuffix(filepath.Base(p.fset.File(file.Pos()).Name()), ".go"), "_")[1:]
		for _, tag := range []string{build.Default.GOARCH, build.Default.GOOS} {
			if last := len(words) - 1; last >= 0 && words[last] == tag {
				terms, words = append(terms, &constraint.TagExpr{Tag: tag}), words[:last]
			}
		}
	}
	if terms == nil {
		return ""
	}
	all, seen := terms[0], map[string]bool{terms[0].String(): true}
	for _, term := range terms {
		if !seen[term.String()] {
			all, seen[term.String()] = &constraint.AndExpr{X: all, Y: term}, true
		}
	}
	return "//go:build " + all.String() + "\n\n"
}
