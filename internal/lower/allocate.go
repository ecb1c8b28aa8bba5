package lower

import (
	"math/bits"

	"github.com/ad/ad/internal/loop"
)

// allocate gives each buffer a home, and returns the length of the workspace,
// which is space 0. External buffers are the spaces of their numbers, and each
// constant one is a further space. Temporaries that are never live together
// share cells, the most recently freed first, as those are in the cache.
func (s *Schedule) allocate(p *loop.Program) int64 {
	last := make([]int, len(p.Buffers)) // the last statement to use each, from 1
	for i, stmt := range p.Stmts {
		for a := range loop.Accesses(stmt) {
			last[a.Buf] = i + 1
		}
	}
	externals := 0
	for _, b := range p.Buffers {
		externals = max(externals, b.External)
	}
	s.Spaces, s.Homes = make([][]float64, 1+externals), make([]Home, len(p.Buffers))

	var end int64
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
		switch b := &p.Buffers[id]; {
		case b.External > 0:
			s.Homes[id] = Home{Space: int32(b.External)}
		case b.Role == loop.Constant:
			s.Homes[id] = Home{Space: int32(len(s.Spaces))}
			s.Spaces = append(s.Spaces, b.Values)
		case b.Role != loop.Temp:
			s.Homes[id] = take(b)
		default:
			continue
		}
		placed[id], last[id] = true, 0
	}
	for i, stmt := range p.Stmts {
		for a := range loop.Accesses(stmt) {
			if !placed[a.Buf] {
				placed[a.Buf], s.Homes[a.Buf] = true, take(&p.Buffers[a.Buf])
			}
		}
		for a := range loop.Accesses(stmt) {
			if last[a.Buf] == i+1 {
				size := sizeClass(p.Buffers[a.Buf].Len)
				last[a.Buf], free[size] = 0, append(free[size], s.Homes[a.Buf].Offset)
			}
		}
	}
	return end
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
