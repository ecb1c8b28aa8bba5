package reroll

import (
	"slices"

	"github.com/ad/ad/internal/loop"
)

// A layout orders the lanes of a group and cuts them into rows, such that
// within a row as many operands as possible are constant or consecutive.
//
// It tries the order of the trace, and that order sorted by each costly
// operand. Sorting by a gathered parameter makes it a broadcast, and sorting by
// the result of another loop follows that loop's order, so the two can fuse.
// One rule thus finds matrix products, segment sums and loop interchanges.
type layout struct {
	lanes, bodyCost int
	columns         []column
	// If set, it computes the last column, which depends on the order.
	results func(cells, order []int32)

	order, counts []int32
	breaks        []bool
	keys          []uint64
	starts        []int32
	sorted        []int
}

// A column is the cell of one operand for each lane.
type column struct {
	traced  []int32 // in the order of the trace; one cell if all are equal
	cells   []int32 // in the order in hand
	stride  int32   // the commonest step between lanes
	breaks  int     // how many steps differ from it
	regular bool    // rows end at its breaks
}

const maxOrders = 4 // to try besides the trace's

func (l *layout) reset(lanes, bodyCost int) {
	l.lanes, l.bodyCost, l.columns, l.results = lanes, bodyCost, l.columns[:0], nil
}

func (l *layout) newColumn() *column {
	l.columns = slices.Grow(l.columns, 1)[:len(l.columns)+1]
	return &l.columns[len(l.columns)-1]
}

// addColumn adds an operand and returns its number.
func (l *layout) addColumn(cell func(lane int) int32) int {
	c := l.newColumn()
	c.traced = sized(c.traced, l.lanes)
	equal := true
	for lane := range c.traced {
		c.traced[lane] = cell(lane)
		equal = equal && c.traced[lane] == c.traced[0]
	}
	if equal {
		c.traced = c.traced[:1]
	}
	return len(l.columns) - 1
}

// addResults adds the last column.
func (l *layout) addResults(results func(cells, order []int32)) {
	c := l.newColumn()
	c.traced, l.results = sized(c.traced, l.lanes), results
	l.sortBy(nil)
	results(c.traced, l.order)
}

// choose returns the lanes in the best order, and the rows. Fewer than minSorted
// lanes stay in the order of the trace.
func (l *layout) choose(minSorted int) (order, counts []int32) {
	var best []int32
	tried, current := make([]bool, len(l.columns)), true
	least := l.try(nil)
	next := l.costlyColumns(tried)
	for range maxOrders {
		if len(next) == 0 || l.lanes < minSorted {
			break
		}
		tried[next[0]] = true
		key := l.columns[next[0]].traced
		cost := l.try(key)
		current = cost < 0.95*least
		if current {
			best, least, next = key, cost, l.costlyColumns(tried)
		} else {
			next = next[1:]
		}
	}
	if !current {
		l.try(best)
	}
	l.counts = nil
	for lane, starts := range l.breaks {
		if starts || lane == 0 {
			l.counts = append(l.counts, 0)
		}
		l.counts[len(l.counts)-1]++
	}
	return l.order, l.counts
}

// costlyColumns returns the untried columns that cost something in the order in hand.
// A consecutive one comes last, and only if it is the cause of short rows.
func (l *layout) costlyColumns(tried []bool) []int {
	var worst, rest []int
	for i, c := range l.columns {
		switch {
		case tried[i]:
		case !c.regular || c.stride != 0 && c.stride != 1:
			worst = append(worst, i)
		case c.breaks*128 > l.lanes:
			rest = append(rest, i)
		}
	}
	// Many operands go together, such as the weights of one unit, so take a sample.
	if len(worst) > maxOrders-1 {
		worst = []int{worst[0], worst[len(worst)/2], worst[len(worst)-1]}
	}
	return append(worst, rest...)
}

// sortBy sorts the lanes stably by key, or not at all if that is nil.
func (l *layout) sortBy(key []int32) {
	l.order = sized(l.order, l.lanes)
	for lane := range l.order {
		l.order[lane] = int32(lane)
	}
	if key == nil {
		return
	}
	if least, most := slices.Min(key), slices.Max(key); int(most-least) < 2*l.lanes {
		l.countingSort(key, least, most)
		return
	}
	l.keys = sized(l.keys, l.lanes)
	for lane, k := range key {
		l.keys[lane] = uint64(k)<<32 | uint64(lane)
	}
	slices.Sort(l.keys)
	for i, k := range l.keys {
		l.order[i] = int32(k)
	}
}

// countingSort is sortBy for keys in a narrow range, such as those of a few parameters.
func (l *layout) countingSort(key []int32, least, most int32) {
	l.starts = sized(l.starts, int(most-least)+2)
	clear(l.starts)
	for _, k := range key {
		l.starts[k-least+1]++
	}
	for i := range most - least {
		l.starts[i+1] += l.starts[i]
	}
	for lane, k := range key {
		l.order[l.starts[k-least]] = int32(lane)
		l.starts[k-least]++
	}
}

// try puts the lanes in an order, finds the best rows for it, and returns their cost.
func (l *layout) try(key []int32) float64 {
	l.sortBy(key)
	l.sorted = l.sorted[:0]
	for i := range l.columns {
		c := &l.columns[i]
		c.cells = sized(c.cells, len(c.traced))
		if l.results != nil && i == len(l.columns)-1 {
			l.results(c.cells, l.order)
		} else if c.cells[0] = c.traced[0]; len(c.traced) > 1 {
			for k, lane := range l.order {
				c.cells[k] = c.traced[lane]
			}
		}
		c.findStride()
		l.sorted = append(l.sorted, i)
	}
	slices.SortStableFunc(l.sorted, func(a, b int) int { return l.columns[a].breaks - l.columns[b].breaks })

	// Make the columns regular one by one, and keep the cheapest prefix.
	rowCost := loop.RowCost(len(l.columns)) + float64(l.bodyCost)
	laneCost := loop.ListedCost * float64(len(l.columns))
	least, regular, rows := rowCost+laneCost*float64(l.lanes), 0, 1
	l.breaks = sized(l.breaks, l.lanes)
	clear(l.breaks)
	for k, i := range l.sorted {
		rows += l.columns[i].markBreaks(l.breaks)
		laneCost += loop.LaneCost(l.columns[i].stride) - loop.ListedCost
		if cost := rowCost*float64(rows) + laneCost*float64(l.lanes); cost <= least {
			least, regular = cost, k+1
		}
	}
	clear(l.breaks)
	for k, i := range l.sorted {
		if l.columns[i].regular = k < regular; k < regular {
			l.columns[i].markBreaks(l.breaks)
		}
	}
	return least
}

// findStride takes a majority vote.
func (c *column) findStride() {
	c.stride, c.breaks = 0, 0
	votes := 0
	for k := 1; k < len(c.cells); k++ {
		switch step := c.cells[k] - c.cells[k-1]; {
		case step == c.stride:
			votes++
		case votes == 0:
			c.stride, votes = step, 1
		default:
			votes--
		}
	}
	for k := 1; k < len(c.cells); k++ {
		if c.cells[k]-c.cells[k-1] != c.stride {
			c.breaks++
		}
	}
}

// markBreaks marks the lanes that must start a row, and returns how many are new.
func (c *column) markBreaks(breaks []bool) (added int) {
	for k := 1; k < len(c.cells) && c.breaks > 0; k++ {
		if !breaks[k] && c.cells[k]-c.cells[k-1] != c.stride {
			breaks[k] = true
			added++
		}
	}
	return added
}

// pattern returns a column in the chosen layout.
func (l *layout) pattern(i int) *loop.Pattern {
	c := &l.columns[i]
	if !c.regular && c.breaks > 0 {
		return loop.Listed(l.counts, slices.Clone(c.cells))
	}
	offsets, lane := make([]int32, len(l.counts)), 0
	for r, n := range l.counts {
		offsets[r] = c.cells[min(lane, len(c.cells)-1)]
		lane += int(n)
	}
	return loop.Strided(l.counts, offsets, c.stride)
}

// sized returns a slice of length n with arbitrary contents, reusing s if it can.
func sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
