package lower

import (
	"math/bits"

	"github.com/ad/ad/internal/loop"
)

// allocate gives a home to each buffer that is not given one, and returns the
// homes and the end of their cells in the workspace, which lie after start. Each
// constant buffer is a space. Temporaries that are never live together share
// cells, the most recently freed first, as those are in the cache.
func (s *Schedule) allocate(p *loop.Program, given map[loop.BufferID]Home, start int64) (homes []Home, end int64) {
	last := make([]int, len(p.Buffers)) // the last statement to use each, from 1
	for i, stmt := range p.Stmts {
		for a := range loop.Accesses(stmt) {
			last[a.Buf] = i + 1
		}
	}
	homes, end = make([]Home, len(p.Buffers)), start
	free := make(map[int64][]int32)
	take := func(b *loop.Buffer) Home {
		size := sizeClass(b.Len)
		if list := free[size]; len(list) > 0 {
			free[size] = list[:len(list)-1]
			return Home{0, list[len(list)-1]}
		}
		align := min(size, cacheLine)
		end = (end+align-1)/align*align + size
		return Home{0, int32(end - size)}
	}
	placed := make([]bool, len(p.Buffers))
	for id := range p.Buffers {
		home, isGiven := given[loop.BufferID(id)]
		switch b := &p.Buffers[id]; {
		case isGiven:
			homes[id] = home
		case b.Role == loop.Constant:
			homes[id] = Home{Space: s.newSpace(b.Values, b.Len)}
		case b.Role != loop.Temp:
			homes[id] = take(b)
		default:
			continue
		}
		placed[id], last[id] = true, 0
	}
	for i, stmt := range p.Stmts {
		for a := range loop.Accesses(stmt) {
			if !placed[a.Buf] {
				placed[a.Buf], homes[a.Buf] = true, take(&p.Buffers[a.Buf])
			}
		}
		for a := range loop.Accesses(stmt) {
			if last[a.Buf] == i+1 {
				size := sizeClass(p.Buffers[a.Buf].Len)
				last[a.Buf], free[size] = 0, append(free[size], homes[a.Buf].Offset)
			}
		}
	}
	return homes, end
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
