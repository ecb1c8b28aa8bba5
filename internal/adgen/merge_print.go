package adgen

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

// print returns the statement that runs body as the region.
func (r *region) print(body string) string {
	var copies string
	for _, v := range r.dead {
		copies += fmt.Sprintf("%s := %[1]s\n", local(v.Name()))
	}
	body = r.prefixed(copies, r.dead, r.span, r.span, body)
	if text, ok := r.printBranch(body); ok {
		return text
	}
	return r.printMerge(r.leaving(body, "return"))
}

// leaving replaces the continue statements of the region, which becomes a closure.
func (r *region) leaving(body, statement string) string {
	if r.exit != byContinue {
		return body
	}
	return strings.ReplaceAll(body, continueMark(r.frame.loop), statement)
}

// printBranch prints a region whose only output is one float, in a variable or as the result.
func (r *region) printBranch(body string) (string, bool) {
	outputs := r.outputs()
	if len(outputs) != 1 || !isFloat(outputs[0].typ) {
		return "", false
	}
	branch := func(body string) string {
		return fmt.Sprintf("%s(func() %s {\n%s})", r.ad("Branch"), r.ad("Var"), body)
	}
	if r.exit == byReturn {
		return "return " + branch(body), len(r.fixed) == 1 && !r.fixed[0]
	}
	name := outputs[0].text()
	if r.redeclares(name) {
		return "", false
	}
	body = r.leaving(body, "return "+name) + "return " + name + "\n"
	if len(r.sums) == 1 {
		return fmt.Sprintf("%s = %[1]s.Add(%s)", name, branch(fmt.Sprintf("var %s %s\n%s", name, r.ad("Var"), body))), true
	}
	// A private variable can be copied, and need not be put back.
	return name + " = " + branch(fmt.Sprintf("%s := %[1]s\n%s", name, body)), r.cells[0].private
}

// redeclares reports whether name means something else anywhere in the region.
func (r *region) redeclares(name string) (found bool) {
	inspect(r.span, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && r.info.Defs[id] != nil && local(id.Name) == name {
			found = true
		}
		return !found
	})
	return found
}

// printMerge prints any region, by way of the addresses of its outputs.
func (r *region) printMerge(body string) string {
	var before, after, addresses, searches []string
	add := func(v value) { addresses = append(addresses, addressesOf(v)...) }
	cells := r.temporary("cells", -1)
	for _, c := range r.cells {
		if c.sure {
			add(c.value)
		} else {
			searches = append(searches, r.printSearch(c, cells))
		}
	}
	for _, v := range r.sums {
		name, old := local(v.Name()), r.temporary(v.Name()+"Before", -1)
		before = append(before, fmt.Sprintf("%s := %s\n%[2]s = %s{}\n", old, name, r.ad("Var")))
		after = append(after, fmt.Sprintf("\n%s = %s.Add(%[1]s)", name, old))
		add(r.variable(v))
	}
	if r.exit == byReturn {
		var names []string
		for i, result := range r.frame.results {
			names = append(names, r.temporary("merged", i))
			before = append(before, fmt.Sprintf("var %s %s\n", names[i], r.typeOf(result)))
			if !r.fixed[i] {
				add(result.as(fixed(names[i])))
			}
		}
		if results := strings.Join(names, ", "); results != "" {
			body = fmt.Sprintf("%s = func%s {\n%s}()\n", results, r.signature(r.frame.results, 0, false, nil), body)
			after = append(after, "\nreturn "+results)
		} else if !r.isBody {
			after = append(after, "\nreturn")
		}
	}
	arguments := strings.Join(addresses, ", ")
	if searches != nil {
		before = append(before, fmt.Sprintf("%s := []*%s{%s}\n", cells, r.ad("Var"), arguments))
		before, arguments = append(before, searches...), cells+"..."
	}
	text := fmt.Sprintf("%s%s(func() {\n%s}, %s)%s", strings.Join(before, ""), r.support("adMerge"), body, arguments, strings.Join(after, ""))
	if len(r.sums) > 0 || searches != nil {
		return "{\n" + text + "\n}"
	}
	return text
}

// printSearch prints the statement that appends the addresses of c to a slice. The
// region may never reach the assignment, so each step is one that may panic.
func (r *region) printSearch(c cell, cells string) string {
	try := func(text string) string {
		if strings.Contains(text, "\n") {
			text = "\n" + text + "\n"
		}
		return r.support("adTry") + "(func() { " + text + " })"
	}
	text := fmt.Sprintf("%s = append(%[1]s, %s)", cells, strings.Join(addressesOf(c.value), ", "))
	for _, s := range slices.Backward(c.steps) {
		if s.isLoop {
			text = "for " + s.text + " {\n" + try(text) + "\n}"
		} else {
			text = s.text + "\n" + try(text) // a scope of its own, as the next may hide its names
		}
	}
	return try(text) + "\n"
}

func addressesOf(v value) []string {
	floats := floatsOf(v.typ, primary(v.text()))
	for i := range floats {
		floats[i] = "&" + floats[i]
	}
	return floats
}

func bodyOf(loop ast.Stmt) *ast.BlockStmt {
	if s, ok := loop.(*ast.RangeStmt); ok {
		return s.Body
	}
	return loop.(*ast.ForStmt).Body
}
