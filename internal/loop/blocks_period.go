package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// byPeriods returns l with several of its lanes in each, if those gather the same
// cells, or else l. The three components of a cross product are such lanes: taken
// together they load each operand once, and their results lie in three runs.
func (p *Program) byPeriods(l *Loop) *Loop {
	if l.Form != Vector || some(Accesses(l), func(a Access) bool { return a.Dynamic }) {
		return l
	}
	period := l.bestPeriod(min(p.For().MaxBlockWidth, p.For().MaxStraight/len(l.Body)))
	if period == 1 {
		return l
	}
	counts, cells := []int32{int32(l.Lanes() / period)}, make(map[*Pattern][]int32)
	b := p.NewBuilder(Vector, counts)
	for phase := range period {
		part := l.reshaped(counts, func(a Access) Access {
			if cells[a.Pattern] == nil {
				cells[a.Pattern] = a.laneCells(l.Counts)
			}
			all, own := cells[a.Pattern], make([]int32, counts[0])
			for i := range own {
				own[i] = all[i*period+phase]
			}
			return Access{a.Buf, Listed(counts, own)}
		})
		b.rewrite(part.Writes, b.inline(part, nil))
	}
	return b.Finish()
}

// bestPeriod returns the number of lanes, up to most, that have the fewest distinct
// gathers for each. It goes by a few samples, and returns 1 unless a third are saved.
func (l *Loop) bestPeriod(most int) int {
	const samples = 8
	type gather struct {
		buf   BufferID
		cells [samples]int32
	}
	gathers := slices.DeleteFunc(slices.Clone(l.Reads), func(a Access) bool { return a.Cells == nil })
	lanes, best, fewest := l.Lanes(), 1, float64(len(gathers))*2/3
	for period := 2; period <= most && len(gathers) > 0; period++ {
		if lanes%period != 0 {
			continue
		}
		distinct := make(map[gather]bool)
		for _, a := range gathers {
			for phase := range period {
				g := gather{buf: a.Buf}
				for i := range g.cells {
					g.cells[i] = a.Cells[lanes/period*i/samples*period+phase]
				}
				distinct[g] = true
			}
		}
		if each := float64(len(distinct)) / float64(period); each <= fewest {
			best, fewest = period, each*2/3
		}
	}
	return best
}

// withConstantsPacked returns l reading consecutive cells in place of the constants
// that it gathers. Those are added to a buffer of constants.
func (p *Program) withConstantsPacked(l *Loop, pool BufferID) *Loop {
	scattered := func(a Access) bool {
		return a.Buf != NoBuffer && p.Buffers[a.Buf].Role == Constant && !a.Dynamic && (a.Cells != nil || a.Stride > 1)
	}
	if l.Form != Vector || !slices.ContainsFunc(l.Reads, scattered) {
		return l
	}
	l = l.clone()
	for i, a := range l.Reads {
		if !scattered(a) {
			continue
		}
		to := &p.Buffers[pool]
		l.Reads[i] = Access{pool, Packed(l.Counts, int32(to.Len))}
		for _, cell := range a.laneCells(l.Counts) {
			to.Values = append(to.Values, p.Buffers[a.Buf].Values[cell])
		}
		to.Len = len(to.Values)
	}
	return l
}

// copiesWhole reports whether l only fills a buffer with the first cells of another.
func (p *Program) copiesWhole(l *Loop) bool {
	if len(l.Body) != 1 || l.Body[0].Kind != graph.Load || len(l.Writes) != 1 || len(l.Counts) != 1 {
		return false
	}
	whole := Run(0, int32(p.Buffers[l.Writes[0].Buf].Len))
	return l.Lanes() == int(whole.Hi) && whole.equal(l.Writes[0].Pattern) && whole.equal(l.Reads[0].Pattern)
}
