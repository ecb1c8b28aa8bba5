package program

import (
	"slices"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/target"
)

// A sparseMemo is what the tape's last answers to a kind of sparse request have left.
type sparseMemo struct {
	// The pattern that was found on the tape, and that of the answer, which is symmetric if need be.
	swept, completed *sparse.Pattern

	traced *sparse.Pattern // by tracing,
	path   uint64          // for this path

	coloured *sparse.Batches
}

// evaluateSparse answers a sparse request on the tape. If the pattern is nil, it
// finds that of the path.
//
// Scalar code is swept row by row, which gives the pattern too. But a tape cannot
// see into the record of a tensor operation, or tell what else a Take might have
// read. The pattern then comes from a trace, which is not compiled, and if there
// are such records, the entries from a pull for each colour.
func (p *Program) evaluateSparse(q *Request, pattern *sparse.Pattern) {
	e := &p.fallback.evaluation
	memo := &e.memos[q.Kind]
	outcome, g := p.function.RecordGraph(e.point(q), kinds[q.Kind].secondOrder, q.weights())
	if e.values = append(e.values[:0], e.note(outcome)...); kinds[q.Kind].secondOrder {
		e.values = e.values[:0]
	}
	swept := g != nil && e.sweeper.Sweep(g, target.Current().MaxRowSweeps, loop.MaxEntries(p.MaxBytes))
	if pattern == nil {
		pattern = p.compiledPattern(q.Kind, e.path)
	}
	// A tape cannot always tell that it has been through a Branch, but a trace has. A program
	// that must not compile has no time for a trace, and gives the entries that it has found.
	if pattern == nil && swept && (g.Whole && !p.merged.Load() || p.PreparedOnly) {
		pattern = memo.complete(&e.sweeper.Pattern, kinds[q.Kind].secondOrder)
	} else if pattern == nil {
		if memo.traced == nil || memo.path != e.path {
			memo.traced, memo.path = p.tracePattern(q), e.path
		}
		pattern = memo.traced
	}
	e.pattern = pattern
	if swept {
		e.derivatives = resize(e.derivatives, len(pattern.Index))
		e.sweeper.Arrange(e.derivatives, pattern)
		return
	}
	if memo.coloured == nil || !memo.coloured.Pattern.Equal(pattern) {
		memo.coloured = colouring(q.Kind, pattern, forwardCost).InBatches(1)
	}
	p.evaluateMatrix(q, memo.coloured) // which records again, as tracing may have used the tape
}

// complete returns a lasting copy of a pattern that was found on the tape.
func (m *sparseMemo) complete(swept *sparse.Pattern, symmetric bool) *sparse.Pattern {
	if m.swept == nil || !m.swept.Equal(swept) {
		m.swept = &sparse.Pattern{Cols: swept.Cols, Start: slices.Clone(swept.Start), Index: slices.Clone(swept.Index)}
		if m.completed = m.swept; symmetric {
			m.completed = m.swept.Symmetrised()
		}
	}
	return m.completed
}

// compiledPattern returns the pattern of the code for a kind of call on a path, or nil.
func (p *Program) compiledPattern(kind Kind, path uint64) *sparse.Pattern {
	for _, v := range p.variants {
		if e := v.executables[kind].Load(); e != nil && v.takes(path) {
			return e.matrix.Pattern
		}
	}
	return nil
}

// tracePattern returns the pattern for a request that the tape has just recorded.
func (p *Program) tracePattern(q *Request) *sparse.Pattern {
	if p.PreparedOnly {
		panic(errNotPrepared(q.Op))
	}
	v := p.recoverLoops(p.fallback.point(q))
	if v.origin.Merged {
		p.checkMerged(q.Op, v.origin)
	}
	pattern, _ := findPattern(q.Op, q.Kind, v.product(q.Kind).Linear, p.MaxBytes)
	return pattern
}
