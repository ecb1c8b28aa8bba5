package adgen

import (
	"go/token"
	"go/types"
	"path/filepath"

	"golang.org/x/tools/go/types/typeutil"
)

// A Request says what to translate.
type Request struct {
	Dir    string   // the package's folder
	Output string   // the file that will hold the twins, which is absolute or relative to Dir
	Names  []string // each NAME or NAME:PARAM,...
	Tags   []string // build tags
}

// Path returns the path of the output.
func (r Request) Path() string {
	if filepath.IsAbs(r.Output) {
		return r.Output
	}
	return filepath.Join(r.Dir, r.Output)
}

// A Result is a translation that compiles.
type Result struct {
	Source   []byte
	Warnings []Note
	Guards   []Note // the decisions that a compiled program will guard
}

// Generate translates the functions of a request. It writes nothing. If there
// is code that it cannot translate, the error is a [Refusal].
func Generate(r Request) (*Result, error) {
	program, err := load(r)
	if err != nil {
		return nil, err
	}
	roots, err := program.findRoots(r.Names)
	if err != nil {
		return nil, err
	}
	learnt := &lessons{chosen: make(map[choice]bool)}
	for {
		g := &generator{
			program: program, lessons: learnt,
			functions: make(map[string]*function), globals: make(map[types.Object]*bit), closures: make(map[*bit]bool),
		}
		if g.translate(roots) {
			return g.result(r, roots)
		}
	}
}

// A generator is one attempt at a translation. Bits only ever turn on. So if one
// turns on that must not, such as that of a global slice, the attempt notes a choice
// that would have prevented it, and the next attempt starts afresh with that choice.
type generator struct {
	*program
	*lessons
	solver
	*draft

	functions  map[string]*function
	globals    map[types.Object]*bit // joins all the uses of a package's variable
	closures   map[*bit]bool         // the func values that translated code makes
	forms      typeutil.Map          // of *form
	deadEnds   []deadEnd
	dispatched []types.Type // the interfaces whose methods have been translated
	outdated   bool         // there is a lesson that this attempt has not followed
}

// lessons holds what earlier attempts have found.
type lessons struct {
	chosen       map[choice]bool
	dynamicTypes []types.Type // what the translated code puts in interfaces
	typeIDs      typeutil.Map // of int
}

// A choice is a place at which activity can be stopped: an assignment that can
// copy, or an if that can keep its guard. The zero choice is none.
type choice struct {
	in    string    // the key of a function
	flow  int       // counts the function's assignments from 1
	merge token.Pos // the start of the statements
}

func (g *generator) choose(c choice) {
	if !g.chosen[c] {
		g.chosen[c], g.outdated = true, true
	}
}

// translate reports whether the attempt has come to a final draft.
func (g *generator) translate(roots []root) bool {
	var twins []*function
	for _, r := range roots {
		if r.byHand == nil {
			twins = append(twins, g.rootFunction(r))
		}
	}
	// Printing finds the ifs to merge, and what they assign becomes active.
	for g.solve(); !g.outdated; g.solve() {
		before := g.turnedOn
		g.draft = newDraft(g.program, roots)
		for _, f := range twins {
			f.require(nil)
		}
		g.activateClosures()
		if g.turnedOn == before {
			g.checkCopies()
			g.checkStripped()
			return !g.outdated
		}
	}
	return false
}
