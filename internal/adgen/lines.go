package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// lineMark begins a comment that says where the next line comes from. Those that
// are needed become //line directives once the file is formatted.
const lineMark = "//adgen:line "

// notTheUsers is the folder that helpers, stand-ins and the twins of other modules'
// code claim to be in. The library passes over such frames, so that a guard or a
// NaN in one is put down to the user's call.
const notTheUsers = "<adgen>"

// anyLine marks code that has no source. Line 0 stands for any line of a file.
const anyLine = lineMark + notTheUsers + ":0\n"

// line returns the mark for pos, on a line of its own. The indentation keeps gofmt
// from taking it, and any comment before it, for documentation.
func (f *function) line(pos token.Pos) string {
	if f.pkg == f.standIns {
		return anyLine + "\t"
	}
	at := f.position(f.pkg, pos)
	if !f.sameModule(f.pkg) {
		at.Filename = notTheUsers + "/" + at.Filename
	}
	return fmt.Sprintf("%s%s:%d\n\t", lineMark, at.Filename, at.Line)
}

// declarationLine is line for the start of a declaration. The tool cover looks in
// the user's package for the file that this names.
func (f *function) declarationLine(pos token.Pos) string {
	if f.pkg != f.own && f.sameModule(f.pkg) {
		return anyLine + "\t"
	}
	return f.line(pos)
}

var markedLine = regexp.MustCompile(lineMark + `.*\n\t`)

// joinBody puts a function's body after its head, on the same line if the source
// has it so, gofmt will leave it there, and the two have the same mark.
func (f *function) joinBody(head, body string, source *ast.BlockStmt) string {
	short := strings.TrimSpace(markedLine.ReplaceAllString(body[1:len(body)-1], ""))
	fits := !strings.Contains(short, "\n") && len(strings.ReplaceAll(head+short, localMark, "")) < 96
	if fits && f.gap(source.Lbrace, source.Rbrace) == "" && f.declarationLine(source.Pos()) == f.line(source.Pos()) {
		body = "{ " + short + " }"
	}
	return head + " " + body
}

// lineDirectives turns the marks into //line directives, and drops those that say
// what counting the lines gives anyway. Unless output is empty, all the code that
// is not the user's is put down to a file of that name.
func lineDirectives(text, output string) string {
	var out []string
	file, next := "", 0
	for line := range strings.Lines(text) {
		mark, ok := strings.CutPrefix(strings.TrimSpace(line), lineMark)
		if !ok {
			out, next = append(out, line), next+1
			continue
		}
		if output != "" && strings.HasPrefix(mark, notTheUsers) {
			mark = path.Join(notTheUsers, output) + ":0"
		}
		colon := strings.LastIndex(mark, ":")
		number, _ := strconv.Atoi(mark[colon+1:])
		// gofmt may yet change the length of a doc comment, so a declaration keeps its directive.
		if mark[:colon] == file && (number == 0 || number == next && line[0] == '\t') {
			continue
		}
		file, next = mark[:colon], max(number, 1)
		column := ""
		if strings.Contains(file, "/") && !strings.HasPrefix(file, notTheUsers) {
			column = ":1" // or cover could not tell the blocks of two files apart
		}
		out = append(out, fmt.Sprintf("//line %s:%d%s\n", file, next, column))
	}
	return strings.Join(out, "")
}

// withOwnLines gives the code that is not the user's the numbers that its lines have in source.
func withOwnLines(source []byte) []byte {
	lines := strings.SplitAfter(string(source), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "//line "+notTheUsers) {
			lines[i] = fmt.Sprintf("%s:%d\n", line[:strings.LastIndex(line, ":")], i+2)
		}
	}
	return []byte(strings.Join(lines, ""))
}
