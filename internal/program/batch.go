package program

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/team"
)

// A Batch is one call of a program for many points, of the kind Values, Gradient
// or Jacobian. Each slice has the cells of one point after another, or none.
type Batch struct {
	Op        string
	Kind      Kind
	Points    int
	X, Y, Dst []float64
}

// A FailedPoint is a point of a batch that has no answer.
type FailedPoint struct {
	Point int
	Err   error
}

// A batchCall answers a batch. Each variant in turn takes the points that are
// still pending, and the tape takes what none can. It keeps its memory for the next.
type batchCall struct {
	*Program
	Batch
	pointData []PointData
	seen      data.Seen // the versions that all points share, and those of the point on the tape
	lastID    uint64    // the highest ID of any data when the call began

	pending  []int
	failures []failure // by position in pending
	tried    []*variant
	request  Request // for the point on the tape
	failed   []FailedPoint
	x        []float64 // a copy, if the caller's overlaps the results

	// For the variant in hand.
	code       *batchCode
	perPoint   []*data.Holder
	sources    [][]float64 // for each of perPoint, the versions of all points
	team       *team.Team
	workspaces [][2]*workspace // by worker, and then as in code.tiles
	taken      atomic.Int64    // points, of those pending
}

// CallBatch answers a batch, whose slices have the right lengths. It returns the
// points that have no answer, in order, whose cells are NaN; or else an error of
// the whole call, which then has written nothing.
func (h *Handle) CallBatch(q Batch) (failed []FailedPoint, err error) {
	if err := h.enter(q.Op); err != nil {
		return nil, err
	}
	defer h.leave()
	if overlap(q.Y, q.Dst) {
		return nil, fault.New(q.Op, fault.ErrShape, "the slices for the values and for the derivatives overlap")
	}
	own := h.own.Load()
	for _, d := range own.points {
		if d.Points != q.Points {
			return nil, fault.New(q.Op, fault.ErrShape, "there are %d points, and SetPointData has given data for %d", q.Points, d.Points)
		}
	}
	b := h.idleBatch.Swap(nil)
	if b == nil {
		b = &batchCall{Program: h.Program}
		b.team = team.New(b.work)
	}
	b.begin(q, own)
	err = b.answer()
	failed = b.failed
	slices.SortFunc(failed, func(a, b FailedPoint) int { return a.Point - b.Point })
	b.Batch, b.pointData, b.code, b.failed = Batch{}, nil, nil, nil
	b.seen.Reset()
	clear(b.tried)
	clear(b.sources)
	h.idleBatch.Store(b)
	return failed, err
}

func (b *batchCall) begin(q Batch, own *ownData) {
	if overlap(q.X, q.Y) || overlap(q.X, q.Dst) {
		b.x = append(b.x[:0], q.X...)
		q.X = b.x
	}
	b.Batch, b.pointData, b.lastID, b.tried = q, own.points, array.LastID(), b.tried[:0]
	b.seen.Add(own.versions.Versions()...)
	b.pending, b.failures = slices.Grow(b.pending[:0], q.Points), slices.Grow(b.failures[:0], q.Points)
	for point := range q.Points {
		b.pending = append(b.pending, point)
	}
}

// part returns the cells of one point, in a slice that has those of all.
func part(all []float64, points, point int) []float64 {
	n := len(all) / points
	return all[point*n:][:n:n]
}

func (b *batchCall) answer() error {
	whole := b.pending
	defer func() { b.pending = whole }()
	for point := 0; point < b.Points; {
		if err := b.tryVariants(); err != nil {
			return err
		}
		// The points before the first that is pending have their answers.
		next := b.Points
		if len(b.pending) > 0 {
			next = b.pending[0]
		}
		for ; b.Checked && point < next; point++ {
			b.withUserCode(point, b.check)
		}
		if point = next + 1; next < b.Points {
			b.pending = b.pending[1:]
			b.withUserCode(next, b.fallBack)
		}
	}
	return nil
}

// withUserCode calls f with the request for one point, and fails the point on an error.
func (b *batchCall) withUserCode(point int, f func(*Request) (float64, error)) {
	for _, d := range b.pointData {
		b.seen.Put(data.Version{Holder: d.Holder, Values: part(d.Values, d.Points, point)})
	}
	q := &b.request
	*q = Request{
		Op: b.Op, Kind: b.Kind, data: &b.seen, pinsUpTo: b.lastID,
		X: part(b.X, b.Points, point), Y: part(b.Y, b.Points, point), Dst: part(b.Dst, b.Points, point),
	}
	var err error
	b.userCode.Run(func() { _, err = f(q) })
	if err != nil {
		b.fail(point, err)
	}
	*q = Request{}
}

// fail notes that a point has no answer.
func (b *batchCall) fail(point int, err error) {
	for _, all := range [][]float64{b.Y, b.Dst} {
		cells := part(all, b.Points, point)
		for i := range cells {
			cells[i] = math.NaN()
		}
	}
	b.failed = append(b.failed, FailedPoint{point, err})
}

func (b *batchCall) check(q *Request) (float64, error) {
	return 0, b.compareWithTape(q, nil, nil, q.Y, q.Dst)
}

// tryVariants gives the pending points to each variant that has not had them. The
// tape may have added one since the last time.
func (b *batchCall) tryVariants() error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, v := range b.variants {
		if len(b.pending) == 0 || slices.Contains(b.tried, v) {
			continue
		}
		b.perPoint = v.perPointReads(b.perPoint[:0], b.pointData)
		if b.code = v.findBatchCode(b.Kind, b.perPoint); b.code == nil && b.PreparedOnly {
			continue
		}
		b.tried = append(b.tried, v)
		// Once some points have their answers, the tape takes those that find no code.
		if err := b.try(v); err != nil && len(b.tried) == 1 {
			return err
		}
	}
	if len(b.tried) == 0 {
		return errNotPrepared(b.Op)
	}
	return nil
}

// try replays v for the pending points, and leaves those that it cannot settle.
// It compiles the code if b has none.
func (b *batchCall) try(v *variant) (err error) {
	if b.code == nil {
		b.userCode.Run(func() { b.code, err = v.batchCode(b.Op, b.Kind, b.perPoint, b.Config) })
		if err != nil {
			return err
		}
	}
	b.sources = b.sources[:0]
	for _, holder := range b.perPoint {
		i := slices.IndexFunc(b.pointData, func(d PointData) bool { return d.Holder == holder })
		b.sources = append(b.sources, b.pointData[i].Values)
	}
	workers := min(b.Workers, max(len(b.pending)/max(b.code.plan.Share, b.code.plan.Runs), 1))
	callsUser := b.code.tiles[0].callsUser
	if callsUser {
		workers = 1 // users' operations stay on the calling goroutine
	}
	defer b.releaseWorkspaces()
	if err := b.acquireWorkspaces(v, workers); err != nil {
		return fault.Wrap(b.Op, err)
	}
	b.failures = b.failures[:len(b.pending)]
	b.taken.Store(0)
	if callsUser {
		b.userCode.Run(func() { b.work(0) })
	} else {
		b.team.Run(workers)
	}
	b.settle(v)
	return nil
}

// settle keeps pending only the points for which v has neither an answer nor an error.
func (b *batchCall) settle(v *variant) {
	// Points mostly fail at the same guard, and are counted together.
	guard, times := noFailure, int64(0)
	count := func() {
		if times > 0 {
			b.counts.guardFailed(v.guardSites[guard], v.advice, times)
		}
	}
	left := b.pending[:0]
	for i, failed := range b.failures {
		if failed == noFailure {
			continue
		}
		err := v.errors[int(failed)]
		if err != nil && !b.Checked {
			b.fail(b.pending[i], err)
			continue
		}
		if left = append(left, b.pending[i]); err == nil && failed != userFailure {
			if failed != guard {
				count()
				guard, times = failed, 0
			}
			times++
		}
	}
	count()
	b.pending = left
}

func (b *batchCall) acquireWorkspaces(v *variant, workers int) error {
	b.workspaces = slices.Grow(b.workspaces[:0], workers)[:workers]
	for worker := range workers {
		for t, tile := range b.code.tiles {
			w, err := tile.acquire()
			if err != nil {
				return err
			}
			b.workspaces[worker][t] = w
			for _, read := range v.reads {
				if !slices.Contains(b.perPoint, read.holder) {
					i := b.seen.Read(read.holder)
					w.runner.Bind(read.space, b.seen.Versions()[i].Values)
				}
			}
		}
	}
	return nil
}

func (b *batchCall) releaseWorkspaces() {
	for _, both := range b.workspaces {
		for _, w := range both {
			if w != nil {
				_ = w.release() // the points have their answers, and there is no one to tell
			}
		}
	}
	clear(b.workspaces)
}

// work is the task of each worker. Which of them takes a tile has no bearing on the results.
func (b *batchCall) work(worker int) {
	width := b.code.plan.Runs
	// Cheap points are taken many at a time, so that the workers seldom meet.
	step := width * max(b.code.plan.Share/16/width, 1)
	for {
		end := int(b.taken.Add(int64(step)))
		first, end := end-step, min(end, len(b.pending))
		if first >= end {
			return
		}
		for first < end {
			t := b.code.tileFor(end - first)
			last := min(first+b.code.tiles[t].points, end)
			b.runTile(&b.code.tiles[t], b.workspaces[worker][t], b.pending[first:last], b.failures[first:last])
			first = last
		}
	}
}

// runTile answers some points, or says in failures why not.
func (b *batchCall) runTile(tile *tileCode, w *workspace, points []int, failures []failure) {
	gather(w.at(w.x), tile.points, b.X, points)
	for i, s := range tile.perPoint {
		gather(w.at(s), tile.points, b.sources[i], points)
	}
	survived := w.start()
	results, products := w.at(w.result), w.at(w.product)
	outputs, derivatives, width := len(b.Y)/b.Points, len(b.Dst)/b.Points, len(products)/tile.points
	for i := 0; survived && i < len(points); i++ {
		result := results[i*(b.Outputs+1):]
		if failures[i] = w.variant.failureOf(result[b.Outputs]); failures[i] == noFailure {
			copyFew(b.Y[points[i]*outputs:][:outputs], result)
		}
	}
	deliver := func(batch int) {
		for i, point := range points {
			if dst := b.Dst[point*derivatives:][:derivatives]; failures[i] == noFailure && w.matrix == nil {
				copyFew(dst, products[i*width:])
			} else if failures[i] == noFailure {
				w.matrix.Recover(dst, batch, products[i*width:][:width])
			}
		}
	}
	if survived && w.matrix == nil {
		deliver(0)
	} else if !survived || slices.Contains(failures, noFailure) && !w.collect(deliver) {
		for i := range failures {
			failures[i] = userFailure
		}
	}
}

// gather fills the cells of a tile from those of some points, which are in
// ascending order. The last stands in for any that are missing.
func gather(tile []float64, width int, all []float64, points []int) {
	n, done := len(tile)/width, 0
	if first, count := points[0], len(points); points[count-1] == first+count-1 {
		copy(tile, all[first*n:][:count*n])
		done = count
	}
	for i := done; i < width; i++ {
		copyFew(tile[i*n:][:n], all[points[min(i, len(points)-1)]*n:])
	}
}
