package adgen

import (
	"bytes"
	"path/filepath"
	"strings"
)

// shortcuts lists the places where gonum saves work at a point at which optimisers
// often start, in a way that has the right value but the wrong derivative. The source
// is read with each test narrowed to where the general case has no value. If gonum
// changes such a line, it is translated as it stands, with the usual warning.
var shortcuts = []struct{ file, test, narrowed string }{
	{"spatial/r2/vector.go", "if alpha == 0 {", "if false {"},
	{"spatial/r2/vector.go", "if r.isIdentity() {", "if false {"},
	{"spatial/r3/rotation.go", "if alpha == 0 {", "if axis == (Vec{}) && alpha == 0 {"},
	{"spatial/r3/rotation.go", "len != 1 {", "true {"},
	{"spatial/r3/rotation.go", "if r.isIdentity() {", "if false {"},
	{"stat/distuv/gamma.go", "if a == 1 {", "if (x <= 0 || math.IsInf(x, 1)) && a >= 1 && a <= 1 {"}, // with no == to warn of
}

// withoutShortcuts returns the text of the named file as it is to be translated.
func withoutShortcuts(name string, text []byte) []byte {
	name = filepath.ToSlash(name)
	for _, s := range shortcuts {
		if strings.Contains(name, strings.TrimSuffix(gonum, "/")) && strings.HasSuffix(name, "/"+s.file) {
			text = bytes.Replace(text, []byte(s.test), []byte(s.narrowed), 1)
		}
	}
	return text
}
