package ad

import (
	"sync"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
)

// Branch returns f(), where f is ordinary Go that compares variables. On a tape it
// is a plain call. A trace runs f once for each path through it and merges the
// results, so the program has no guard, and a side that is not taken does no harm.
//
// So f must change nothing outside itself, and the variables that it makes are
// stale once it returns. Comparisons in sequence multiply the paths, and a Branch
// inside another only adds to them. Past 256, the comparisons are guards after all.
func Branch(f func() Var) Var {
	const op = "Branch"
	needFunction(op, f != nil)
	var y [1]Var
	branching(op, nil, frame{vars: y[:]}, func() { y[0] = f() })
	return y[0]
}

// BranchTuple is [Branch] for a function that stores several results in y. Each
// path starts from the values that y has now.
func BranchTuple(y []Var, f func(y []Var)) {
	const op = "BranchTuple"
	needFunction(op, f != nil)
	branching(op, nil, frame{vars: y}, func() { f(y[:len(y):len(y)]) })
}

// Refuse declares that a function has no value at this point, and does not return.
// The call that is running the function fails with [ErrDomain], the message and the
// line. Call it under an ordinary if, anywhere in the function or its bodies.
func Refuse(message string) {
	panic(fault.New("Refuse", ErrDomain, "%s, at %v", message, callsite.Find()))
}

// A frame is the values that a user's function takes or gives.
type frame struct {
	vars    []Var
	tensors []Tensor
}

func (f frame) copyFrom(from frame) {
	copy(f.vars, from.vars)
	copy(f.tensors, from.tensors)
}

func (f frame) clear() {
	clear(f.vars)
	clear(f.tensors)
}

var spareFrames = sync.Pool{New: func() any { return new(frame) }}

// borrowCopy returns a copy of f. Give it back with release.
func (f frame) borrowCopy() *frame {
	c := spareFrames.Get().(*frame)
	c.vars, c.tensors = append(c.vars, f.vars...), append(c.tensors, f.tensors...)
	return c
}

func (f *frame) release() {
	f.vars, f.tensors = emptied(f.vars), emptied(f.tensors)
	spareFrames.Put(f)
}

// clipped returns f in slices to which a user cannot append in place.
func (f frame) clipped() frame {
	return frame{f.vars[:len(f.vars):len(f.vars)], f.tensors[:len(f.tensors):len(f.tensors)]}
}

// branching calls f, which stores its results in y. If f turns out to compare traced
// variables, it starts again and merges the paths. If f is the whole function of a
// map or the like, body is its trace, and otherwise nil.
func branching(op string, body *recorder, y frame, f func()) {
	var short [8]Var
	first := frame{vars: short[:copy(short[:], y.vars)]}
	if len(y.vars) > len(short) || len(y.tensors) > 0 {
		borrowed := y.borrowCopy()
		defer borrowed.release()
		first = *borrowed
	}
	r := tentatively(f)
	if r == nil {
		if host := owner(y.vars); host.isTape() && body == nil {
			host.merged = true
		}
		return
	}
	y.copyFrom(first)
	m := openMerger(op, r, body)
	defer m.close()
	m.merge(y, f)
}
