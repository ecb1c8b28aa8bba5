package lower

import (
	"math/bits"

	"github.com/ad/ad/internal/loop"
)

// A tenancy is when a buffer is in use.
type tenancy struct {
	first, last int // statements, from 1
	// If one part of a Parallel alone uses it, then that part, from 1, and its statements.
	part, from, to int
}

func tenancies(p *loop.Program) []tenancy {
	all := make([]tenancy, len(p.Buffers))
	note := func(s loop.Stmt, at, part, step int) {
		for a := range loop.Accesses(s) {
			t := &all[a.Buf]
			if t.first == 0 {
				*t = tenancy{first: at, part: part, from: step}
			} else if t.first != at || t.part != part {
				t.part = 0
			}
			t.last, t.to = at, step
		}
	}
	for i, stmt := range p.Stmts {
		parallel, ok := stmt.(*loop.Parallel)
		if !ok {
			note(stmt, i+1, 0, 0)
			continue
		}
		for k, part := range parallel.Parts {
			for step, s := range part {
				note(s, i+1, k+1, step)
			}
		}
	}
	return all
}

// endsBefore reports whether t is over before u starts.
func (t tenancy) endsBefore(u tenancy) bool {
	return t.last < u.first || t.last == u.first && t.part > 0 && t.part == u.part && t.to < u.from
}

// An allocator gives out the cells of the workspace.
type allocator struct {
	p      *loop.Program
	homes  []Home
	uses   []tenancy
	placed []bool
	end    int64
}

// A pool holds the offsets of free cells, by the size of their runs.
type pool map[int64][]int32

// allocate gives a home to each buffer that is not given one, and returns the
// homes and the end of their cells in the workspace, which lie after start. Each
// constant buffer gets a space of its own. Temporaries that are never live together
// share cells, the most recently freed first, as those are in the cache.
func (s *Schedule) allocate(p *loop.Program, given map[loop.BufferID]Home, start int64) (homes []Home, end int64) {
	a, free := allocator{p, make([]Home, len(p.Buffers)), tenancies(p), make([]bool, len(p.Buffers)), start}, pool{}
	for id := range loop.BufferID(len(p.Buffers)) {
		home, isGiven := given[id]
		switch b := &p.Buffers[id]; {
		case isGiven:
			a.homes[id] = home
		case b.Role == loop.Constant:
			a.homes[id] = Home{Space: s.newSpace(b.Values, b.Len)}
		case b.Role != loop.Temp:
			a.take(id)
		default:
			continue
		}
		a.placed[id], a.uses[id] = true, tenancy{}
	}
	for i, stmt := range p.Stmts {
		for access := range loop.Accesses(stmt) {
			if a.uses[access.Buf].part == 0 {
				a.take(access.Buf, free)
			}
		}
		if parallel, ok := stmt.(*loop.Parallel); ok {
			a.allocateParts(parallel, free)
		}
		for access := range loop.Accesses(stmt) {
			if a.uses[access.Buf].last == i+1 {
				a.release(access.Buf, free)
			}
		}
	}
	return a.homes, a.end
}

// allocateParts places the buffers that just one part uses. Each part uses again
// only cells of its own, as the others run at the same time.
func (a *allocator) allocateParts(parallel *loop.Parallel, free pool) {
	pools := make([]pool, len(parallel.Parts))
	for k, part := range parallel.Parts {
		pools[k] = pool{}
		for step, stmt := range part {
			for access := range loop.Accesses(stmt) {
				a.take(access.Buf, pools[k], free)
			}
			for access := range loop.Accesses(stmt) {
				if t := a.uses[access.Buf]; t.part > 0 && t.to == step {
					a.release(access.Buf, pools[k])
				}
			}
		}
	}
	for _, own := range pools {
		for size, offsets := range own {
			free[size] = append(free[size], offsets...)
		}
	}
}

// take places a buffer that has no home yet, in the first pool that has room or else in new cells.
func (a *allocator) take(id loop.BufferID, pools ...pool) {
	if a.placed[id] {
		return
	}
	size := sizeClass(a.p.Buffers[id].Len)
	a.placed[id] = true
	for _, free := range pools {
		if list := free[size]; len(list) > 0 {
			a.homes[id], free[size] = Home{0, list[len(list)-1]}, list[:len(list)-1]
			return
		}
	}
	align := min(size, cacheLine)
	a.end = (a.end+align-1)/align*align + size
	a.homes[id] = Home{0, int32(a.end - size)}
}

func (a *allocator) release(id loop.BufferID, free pool) {
	size := sizeClass(a.p.Buffers[id].Len)
	a.uses[id], free[size] = tenancy{}, append(free[size], a.homes[id].Offset)
}

const cacheLine = 8 // cells

// sizeClass rounds a length up by at most an eighth, once it passes a few cache
// lines. Large ones get an odd number of lines, so that neighbouring buffers do
// not compete for the same cache sets.
func sizeClass(n int) int64 {
	if n <= cacheLine {
		return 1 << bits.Len(uint(max(n, 1)-1))
	}
	step := max(int64(1)<<(bits.Len(uint(n))-1)/8, cacheLine)
	size := (int64(n) + step - 1) / step * step
	if size >= 32*cacheLine {
		size += 9 * cacheLine
	}
	return size
}
