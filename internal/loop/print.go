package loop

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ad/ad/internal/graph"
)

// Listing returns the program as text for people.
func (p *Program) Listing(title string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%q\n", title)
	for i, s := range p.Stmts {
		fmt.Fprintf(&b, "%d: %s\n", i, strings.Join(p.lines(s), "\n\t"))
	}
	return b.String()
}

// DOT returns the program in the language of Graphviz: a box for each loop,
// joined through the buffers that they share. Straight-line code that is all of
// the program is drawn operation by operation.
func (p *Program) DOT(title string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph {\n\tlabel=%s;\n\tnode [fontname=monospace];\n", dotLabel(title))
	if len(p.Stmts) == 1 && loopOf(p.Stmts[0], Once) != nil {
		p.drawBody(&b, p.Stmts[0].(*Loop))
	} else {
		p.drawLoops(&b)
	}
	return b.String() + "}\n"
}

func (p *Program) drawLoops(b *strings.Builder) {
	drawn := make(map[string]bool)
	draw := func(line string) {
		if !drawn[line] {
			drawn[line] = true
			b.WriteString("\t" + line + ";\n")
		}
	}
	buffer := func(id BufferID) string {
		draw(fmt.Sprintf("b%d [label=%s]", id, dotLabel(fmt.Sprintf("%s[%d]", p.BufferName(id), p.Buffers[id].Len))))
		return fmt.Sprint("b", id)
	}
	for i, s := range p.Stmts {
		draw(fmt.Sprintf("l%d [shape=box, label=%s]", i, dotLabel(p.lines(s)...)))
		for a := range Inputs(s) {
			draw(fmt.Sprintf("%s -> l%d", buffer(a.Buf), i))
		}
		for a := range Outputs(s) {
			draw(fmt.Sprintf("l%d -> %s", i, buffer(a.Buf)))
		}
	}
}

func (p *Program) drawBody(b *strings.Builder, l *Loop) {
	for r := range l.Body {
		fmt.Fprintf(b, "\tv%d [label=%s];\n", r, dotLabel(fmt.Sprintf("v%d = %s", r, p.expression(l, &l.Body[r]))))
		for _, a := range l.Body[r].Operands() {
			fmt.Fprintf(b, "\tv%d -> v%d;\n", a, r)
		}
	}
	for i, w := range l.Writes {
		fmt.Fprintf(b, "\tw%d [shape=box, label=%s];\n\tv%d -> w%[1]d;\n", i, dotLabel(p.cell(w.Access, w.At)), w.Value)
	}
}

// dotLabel quotes lines so that Graphviz shows them as they are.
func dotLabel(lines ...string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, line := range lines {
		for _, r := range line {
			switch {
			case r == '"' || r == '\\':
				b.WriteString(`\` + string(r))
			case r == '&':
				b.WriteString("&amp;")
			case unicode.IsControl(r):
				b.WriteString(`\` + strings.Trim(strconv.QuoteRune(r), "'"))
			default:
				b.WriteRune(r)
			}
		}
		b.WriteString(`\l`)
	}
	return b.String() + `"`
}

var assignments = map[Mode]string{Store: "=", AddTo: "+=", MinTo: "min=", MaxTo: "max="}

// lines returns a heading for a statement, and what it does.
func (p *Program) lines(s Stmt) []string {
	var heading string
	switch s := s.(type) {
	case *Loop:
		return p.loopLines(s)
	case *Parallel:
		lines := []string{fmt.Sprintf("%d parts at once, of which the first is", len(s.Parts))}
		for _, inner := range s.Parts[0] {
			lines = append(lines, p.lines(inner)...)
		}
		return lines
	case *Each:
		return append([]string{fmt.Sprintf("%d runs, of which the first is a", s.Runs)}, p.lines(s.First)...)
	case *Repeat:
		return p.repeatLines(s)
	case *Product:
		heading = fmt.Sprintf("matrix product of %v and %v", s.X.Dims, s.Y.Dims)
	case *Call:
		heading = fmt.Sprintf("call %q", s.Func.Name())
	}
	lines := []string{heading}
	for a := range Inputs(s) {
		lines = append(lines, fmt.Sprintf("reads %s[%d:%d]", p.BufferName(a.Buf), a.Lo, a.Hi))
	}
	for a := range Outputs(s) {
		lines = append(lines, fmt.Sprintf("writes %s[%d:%d]", p.BufferName(a.Buf), a.Lo, a.Hi))
	}
	return lines
}

var portNames = [...]string{
	Shared: "shared", State: "state", Row: "rows", Trail: "trail", Sum: "sum", Count: "count", Rewound: "first state to rewind",
}

func (p *Program) repeatLines(r *Repeat) []string {
	heading := fmt.Sprintf("repeat, %d steps", r.Steps)
	if r.counted() {
		heading += " at most"
	}
	if r.Converged {
		heading += ", converged"
	}
	if r.Backward {
		heading += ", backwards"
	}
	if r.Rewind != nil {
		heading += fmt.Sprintf(", from %d snapshots", r.Rewind.Snapshots)
	}
	lines := []string{heading}
	for i, a := range r.all() {
		verb, port := "reads", r.Ports[i]
		if i >= len(r.Reads) {
			verb = "writes"
		}
		line := fmt.Sprintf("%s %s %s[%d:%d]", verb, portNames[port.Kind], p.BufferName(a.Buf), a.Lo, a.Hi)
		if port.Buf != NoBuffer {
			line += " as " + r.Body.BufferName(port.Buf)
		}
		lines = append(lines, line)
	}
	for i, s := range r.Body.Stmts {
		for k, line := range r.Body.lines(s) {
			if k == 0 {
				lines = append(lines, fmt.Sprintf("%d: %s", i, line))
			} else {
				lines = append(lines, "    "+line)
			}
		}
	}
	return lines
}

func (p *Program) loopLines(l *Loop) []string {
	var heading string
	switch l.Form {
	case Once:
		heading = "once"
	case Serial:
		heading = fmt.Sprintf("serial loop, %d steps", l.Lanes())
	default:
		heading = fmt.Sprintf("vector loop, %d lanes", l.Lanes())
	}
	if l.While {
		heading += " at most, while its first carry is not 0"
	}
	if len(l.Counts) > 1 {
		heading += fmt.Sprintf(" in %d rows", len(l.Counts))
	}
	lines := []string{heading}
	for r := range l.Body {
		lines = append(lines, fmt.Sprintf("v%d = %s", r, p.expression(l, &l.Body[r])))
	}
	for _, w := range l.Writes {
		lines = append(lines, fmt.Sprintf("%s %s v%d", p.cell(w.Access, w.At), assignments[w.Mode], w.Value))
	}
	for _, c := range l.Carries {
		if c.Final.Pattern != nil {
			lines = append(lines, fmt.Sprintf("%s = last v%d", p.cell(c.Final, graph.None), c.Next))
		}
	}
	return lines
}

func (p *Program) expression(l *Loop, n *graph.Node) string {
	switch n.Kind {
	case graph.Const:
		return fmt.Sprint(n.Value())
	case graph.Load:
		return p.cell(l.Reads[n.Index()], n.Displacement())
	case graph.Carried:
		c := l.Carries[n.Index()]
		return fmt.Sprintf("%s, then the previous v%d", p.cell(c.Init, graph.None), c.Next)
	}
	text := n.Op.String()
	for _, a := range n.Operands() {
		text += fmt.Sprint(" v", a)
	}
	return text
}

// cell shows an access, with i for the lane and row for an offset that varies.
func (p *Program) cell(a Access, at graph.Ref) string {
	if a.Cells != nil {
		return p.BufferName(a.Buf) + "[table[i]]"
	}
	index := fmt.Sprint(a.Offsets[0])
	for _, offset := range a.Offsets {
		if offset != a.Offsets[0] {
			index = "row"
		}
	}
	switch {
	case a.Dynamic:
		index += fmt.Sprint("+v", at)
	case a.Stride == 1:
		index += "+i"
	case a.Stride != 0:
		index += fmt.Sprintf("%+di", a.Stride)
	}
	return p.BufferName(a.Buf) + "[" + strings.TrimPrefix(index, "0+") + "]"
}

// BufferName returns what listings call a buffer.
func (p *Program) BufferName(id BufferID) string {
	switch {
	case id == NoBuffer:
		return "index"
	case p.Buffers[id].Name != "":
		return p.Buffers[id].Name
	case p.Buffers[id].Role == Constant:
		return fmt.Sprint("const", id)
	}
	return fmt.Sprint("t", id)
}
