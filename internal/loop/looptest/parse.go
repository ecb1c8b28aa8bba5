// Package looptest writes, runs and shows small programs of loops, for the tests
// of the compiler.
package looptest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/prims"
)

// Parse returns the program that a text describes, and panics if it cannot.
// A line declares buffers of one role, or is a loop:
//
//	in x 8, k 1
//	temp t 8
//	out y 1
//	vector 2x4: t[4*r+i] = sin(x[i]) * 2
//	serial 8: y[0] += carry(x[0], t[i]); t[at(k[0])] += 1
//
// A loop has so many rows r of so many lanes i, and a list of writes. Functions
// are primitives. The index at(e) is a dynamic access to the whole buffer, and
// carry(cell, e) is that cell in lane 0 and then the previous lane's e.
func Parse(text string, t target.Target) *loop.Program {
	p := &parsing{Program: &loop.Program{Target: &t}}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if role, ok := roles[word]; ok {
			p.declare(role, rest)
		} else {
			p.loop(word, rest)
		}
	}
	return p.Program
}

var (
	roles     = map[string]loop.Role{"in": loop.Input, "out": loop.Output, "temp": loop.Temp, "const": loop.Constant, "total": loop.Total}
	forms     = map[string]loop.Form{"vector": loop.Vector, "serial": loop.Serial}
	operators = map[token.Token]prims.Op{token.ADD: prims.Add, token.SUB: prims.Sub, token.MUL: prims.Mul, token.QUO: prims.Div}
)

type parsing struct {
	*loop.Program
	b      *loop.Builder
	counts []int32
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Find returns the buffer with a name.
func Find(p *loop.Program, name string) loop.BufferID {
	id := slices.IndexFunc(p.Buffers, func(b loop.Buffer) bool { return b.Name == name })
	if id < 0 {
		panic("no buffer " + name)
	}
	return loop.BufferID(id)
}

func (p *parsing) declare(role loop.Role, list string) {
	for item := range strings.SplitSeq(list, ",") {
		b := loop.Buffer{Role: role}
		must(fmt.Sscan(item, &b.Name, &b.Len))
		if role == loop.Constant {
			b.Values = Numbers(b.Len, len(p.Buffers))
		}
		p.NewBuffer(b)
	}
}

func (p *parsing) loop(word, rest string) {
	size, writes, _ := strings.Cut(rest, ":")
	form, ok := forms[word]
	if !ok {
		panic("no role or form " + word)
	}
	rows, lanes, ok := strings.Cut(size, "x")
	if !ok {
		rows, lanes = "1", size
	}
	p.counts = slices.Repeat([]int32{int32(must(strconv.Atoi(lanes)))}, must(strconv.Atoi(rows)))
	p.b = p.NewBuilder(form, p.counts)
	for write := range strings.SplitSeq(writes, ";") {
		left, right, _ := strings.Cut(write, "=")
		mode := loop.Store
		if left, ok = strings.CutSuffix(left, "+"); ok {
			mode = loop.AddTo
		}
		a, at := p.access(must(parser.ParseExpr(left)), p.counts)
		p.b.WriteAt(a, mode, p.value(must(parser.ParseExpr(right))), at)
	}
	p.Append(p.b.Finish())
}

func (p *parsing) value(e ast.Expr) graph.Ref {
	switch e := e.(type) {
	case *ast.BasicLit:
		return p.b.Const(must(strconv.ParseFloat(e.Value, 64)))
	case *ast.ParenExpr:
		return p.value(e.X)
	case *ast.BinaryExpr:
		return p.b.Do(operators[e.Op], p.value(e.X), p.value(e.Y))
	case *ast.CallExpr:
		return p.call(e.Fun.(*ast.Ident).Name, e.Args)
	}
	return p.b.LoadAt(p.access(e, p.counts))
}

func (p *parsing) call(name string, args []ast.Expr) graph.Ref {
	if name == "carry" {
		init, _ := p.access(args[0], slices.Repeat([]int32{1}, len(p.counts)))
		carried := p.b.Carry(init)
		p.b.SetNext(carried, p.value(args[1]), loop.Access{})
		return carried
	}
	var operands []graph.Ref
	for _, a := range args {
		operands = append(operands, p.value(a))
	}
	for _, op := range prims.All() {
		if op.String() == name {
			return p.b.Do(op, operands...)
		}
	}
	panic("no primitive " + name)
}

func (p *parsing) access(e ast.Expr, counts []int32) (a loop.Access, at graph.Ref) {
	element := e.(*ast.IndexExpr)
	a.Buf = Find(p.Program, element.X.(*ast.Ident).Name)
	if call, ok := element.Index.(*ast.CallExpr); ok {
		a.Pattern = loop.Anywhere(counts, 0, int32(p.Buffers[a.Buf].Len))
		return a, p.value(call.Args[0])
	}
	var cells []int32
	for r, n := range counts {
		for i := range int(n) {
			cells = append(cells, int32(index(element.Index, r, i)))
		}
	}
	a.Pattern = loop.Listed(counts, cells)
	return a, graph.None
}

func index(e ast.Expr, r, i int) int {
	switch e := e.(type) {
	case *ast.Ident:
		return map[string]int{"r": r, "i": i}[e.Name]
	case *ast.ParenExpr:
		return index(e.X, r, i)
	case *ast.BinaryExpr:
		x, y := index(e.X, r, i), index(e.Y, r, i)
		if e.Op == token.REM {
			return x % y
		}
		return int(operators[e.Op].Eval(float64(x), float64(y), 0))
	}
	return must(strconv.Atoi(e.(*ast.BasicLit).Value))
}
