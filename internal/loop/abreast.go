package loop

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// Abreast returns a program that makes a number of runs of p at once, with the
// lanes of every loop across the runs: each lane of p becomes a row. Rows run in
// order, so that serves for a recurrence too. The program p must have been
// optimised for a target that is Abreast, and [Program.PlanAbreast] must allow the
// number. The result is ready to be lowered, and must not be optimised again.
//
// Each run has its own cells of the given inputs and outputs, after those of the
// run before. Those must include every output. The buffers of p keep their numbers.
func (p *Program) Abreast(runs int, own []BufferID) *Program {
	src := p.withoutCarries()
	all, bound := src.emptied(), src.ownBindings(own)
	for id, varies := range src.varying(bound) {
		if !varies {
			bound[BufferID(id)] = Binding{Buf: BufferID(id)}
		}
	}
	// Cells that lie apart are dear, so those that are used twice are put side by side.
	touches := src.touchCounts()
	for _, id := range own {
		b := src.Buffers[id]
		all.Buffers[id].Len *= runs
		if b.Len > 1 && touches[id] > b.Len {
			apart := src.NewBuffer(b)
			bound[apart], src.Buffers[id].Role = bound[id], Temp
			delete(bound, id)
			if b.Role == Input {
				src.Stmts = slices.Insert(src.Stmts, 0, Stmt(src.move(Access{id, Run(0, int32(b.Len))}, Store, Access{apart, Run(0, int32(b.Len))})))
			} else {
				src.Move(apart, 0, Store, id, 0, b.Len)
			}
		}
	}
	embedder{p: all, runs: int32(runs), inOrder: true}.program(src, bound, func([]bool) bool { return true })
	all.spare = nil
	all.EndStep("abreast", Finished)
	return all
}

func (p *Program) ownBindings(own []BufferID) map[BufferID]Binding {
	bound := make(map[BufferID]Binding)
	for _, id := range own {
		bound[id] = Binding{Buf: id, Step: int32(p.Buffers[id].Len)}
	}
	return bound
}

// touchCounts returns, for each buffer, how often the statements touch one of its cells.
func (p *Program) touchCounts() []int {
	touches := make([]int, len(p.Buffers))
	for _, s := range p.Stmts {
		for a := range Accesses(s) {
			if l, ok := s.(*Loop); ok {
				touches[a.Buf] += l.Lanes()
			} else {
				touches[a.Buf] += int(a.Hi - a.Lo)
			}
		}
	}
	return touches
}

// withoutCarries returns p with the carries of its loops, and of those of its
// repeats, in memory.
func (p *Program) withoutCarries() *Program {
	p = p.Clone()
	for _, s := range p.takeStmts() {
		if l, ok := s.(*Loop); ok && len(l.Carries) > 0 && l.rowsStartAtOnce() && !l.While {
			p.appendUncarried(l)
		} else if r, ok := s.(*Repeat); ok {
			c := *r
			c.Body = r.Body.withoutCarries()
			p.Append(&c)
		} else {
			p.Append(s)
		}
	}
	return p
}

// rowsStartAtOnce reports whether the carries of all rows can be read before the
// first row runs, and written after the last.
func (l *Loop) rowsStartAtOnce() bool {
	return len(l.Carries) == 0 || len(l.Counts) == 1 || !l.readsItsWrites()
}

// appendUncarried appends a serial loop with two cells for each carry of each row.
// A lane reads one and writes the other, so it does not matter which it does first.
func (p *Program) appendUncarried(l *Loop) {
	rows := ones(len(l.Counts))
	var read, written, first, last []int32
	for r, count := range l.Counts {
		at := 2 * int32(r)
		for i := range count {
			read, written = append(read, at+i%2), append(written, at+(i+1)%2)
		}
		first, last = append(first, at), append(last, at+count%2)
	}
	before, steps, after := p.NewBuilder(Vector, rows), p.NewBuilder(Serial, l.Counts), p.NewBuilder(Vector, rows)
	from, to := Listed(l.Counts, read), Listed(l.Counts, written)
	cells := make([]BufferID, len(l.Carries))
	for k := range cells {
		cells[k] = p.NewTemp(2 * len(rows))
	}
	refs := make([]graph.Ref, len(l.Body))
	for r := range l.Body {
		switch n := &l.Body[r]; n.Kind {
		case graph.Carried:
			refs[r] = steps.Load(Access{cells[n.Index()], from})
		case graph.Load:
			refs[r] = steps.load(l.Reads[n.Index()], moved(refs, n.Displacement()), n.Finite)
		default:
			refs[r] = steps.Copy(n, refs)
		}
	}
	steps.rewrite(l.Writes, refs)
	for k, c := range l.Carries {
		before.Write(Access{cells[k], Strided(rows, first, 0)}, Store, before.Load(c.Init))
		steps.Write(Access{cells[k], to}, Store, refs[c.Next])
		if c.Final.Pattern != nil {
			after.Write(c.Final, Store, after.Load(Access{cells[k], Strided(rows, last, 0)}))
		}
	}
	p.Append(before.Finish())
	p.Append(steps.Finish())
	p.Append(after.Finish())
}

// An AbreastPlan says how best to make many runs of a program.
type AbreastPlan struct {
	Runs  int // to give [Program.Abreast], or 1 if that does not pay
	Least int // runs that take as long one by one as so many do abreast
	Share int // runs that repay a goroutine
}

// PlanAbreast returns the plan for an optimised program, with arguments as for Abreast.
func (p *Program) PlanAbreast(own []BufferID) AbreastPlan {
	to, varies := p.For(), p.varying(p.ownBindings(own))
	c := abreastCost{alone: runCost, possible: true}
	c.add(p, varies, 1)
	for _, id := range own {
		c.perRun += LaneCost(2) * float64(p.Buffers[id].Len)
	}
	runs := to.TileRuns
	for runs > max(to.Grain, 2) && c.hotCells*int64(runs) > int64(to.MaxAbreastCells) {
		runs /= 2
	}
	for room := min(to.MaxBytes/4, to.MaxAbreastBytes); runs > 1 && c.tableBytes+8*c.cells*int64(runs) > room; {
		runs /= 2
	}
	together := c.fixed + float64(runs)*c.perRun
	least := max(int(math.Ceil(together*float64(to.AbreastPercent)/100/c.alone)), 1)
	if !c.possible || least >= runs {
		runs, least, together = 1, 1, c.alone
	}
	return AbreastPlan{runs, least, 1 + int(float64(to.MinShare/to.Lanes*runs)/together)}
}

// What Go code costs, in the units of [RowCost].
const (
	runCost  = 150 // to start a run, and to hand over its results
	stepCost = 150 // to take a step of a repeat
)

// An abreastCost estimates the time and memory that runs of a program take.
type abreastCost struct {
	possible      bool
	alone         float64 // for one run by itself
	fixed, perRun float64 // for runs abreast

	cells, hotCells int64 // for each run; the second without the trails that are seldom filled
	tableBytes      int64
}

// add counts a program that runs so many times, and in which the marked buffers differ between runs.
func (c *abreastCost) add(p *Program, varies []bool, times float64) {
	for id, b := range p.Buffers {
		if varies[id] && b.Role != Constant {
			c.cells, c.hotCells = c.cells+int64(b.Len), c.hotCells+int64(b.Len)
		}
	}
	for _, s := range p.Stmts {
		perRun := touches(s, varies)
		switch s := s.(type) {
		case *Loop:
			c.addLoop(s, perRun, float64(p.For().Lanes), times)
		case *Repeat:
			c.addRepeat(s, perRun, times)
		default: // Go code needs the cells of a run together
			_, work := p.costs(s)
			c.alone, c.fixed = c.alone+times*float64(work), c.fixed+times*float64(work)
			c.possible = c.possible && !perRun
		}
	}
}

func (c *abreastCost) addLoop(l *Loop, perRun bool, vector, times float64) {
	accesses := len(l.Reads) + len(l.Writes) + 2*len(l.Carries)
	rows, lanes, work := float64(len(l.Counts)), float64(l.Lanes()), float64(l.work())
	alone := lanes * work
	if l.Form == Vector {
		alone /= min(vector, lanes/rows)
	}
	for a := range Accesses(l) {
		if a.Cells != nil {
			alone += ListedCost * lanes
		}
	}
	alone += rows * RowCost(accesses)
	if c.alone += times * alone; !perRun {
		c.fixed += times * alone
		return
	}
	c.possible = c.possible && l.rowsStartAtOnce() && !l.While
	c.fixed += times * lanes * RowCost(accesses)
	c.perRun += times * lanes * (work + float64(len(l.Writes)+2*len(l.Carries))) / vector
	c.tableBytes += TableBytes(int64(l.Lanes()), accesses)
}

func (c *abreastCost) addRepeat(r *Repeat, perRun bool, times float64) {
	steps := r.usualSteps()
	for i, span := range r.Writes {
		if perRun && r.Ports[len(r.Reads)+i].Kind == Trail {
			c.hotCells -= int64((span.Hi - span.Lo) / r.Steps * (r.Steps - steps))
		}
	}
	times *= float64(steps)
	c.fixed += times * stepCost
	if len(r.Body.Stmts) > 1 { // else it would be a serial loop
		c.alone += times * stepCost
	}
	c.possible = c.possible && (r.Rewind == nil || !perRun)
	c.add(r.Body, slices.Repeat([]bool{perRun}, len(r.Body.Buffers)), times)
}
