package program

import (
	"errors"
	"slices"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
)

// A batchCode is a variant compiled for one kind of call on many points.
type batchCode struct {
	kind     Kind
	perPoint []*data.Holder // the data that differ between points, in the order of the variant's reads
	plan     loop.AbreastPlan
	// The first takes one point. The second, if there is one, takes plan.Runs abreast.
	tiles []tileCode
}

// A tileCode is an executable for a few points, whose cells lie one after another in each span.
type tileCode struct {
	*executable
	points   int
	perPoint []span
}

// tileFor returns the index in tiles of the code to run next, when so many points are left.
func (b *batchCode) tileFor(points int) int {
	if points < b.plan.Least {
		return 0
	}
	return len(b.tiles) - 1
}

// batchCodes returns what v has compiled for batches. The caller must not change it.
func (v *variant) batchCodes() []*batchCode {
	if all := v.batches.Load(); all != nil {
		return *all
	}
	return nil
}

// findBatchCode returns nil if there is no such code yet.
func (v *variant) findBatchCode(kind Kind, perPoint []*data.Holder) *batchCode {
	for _, b := range v.batchCodes() {
		if b.kind == kind && slices.Equal(b.perPoint, perPoint) {
			return b
		}
	}
	return nil
}

// perPointReads appends to list the holders that v reads and that have a version for each point.
func (v *variant) perPointReads(list []*data.Holder, points []PointData) []*data.Holder {
	for _, read := range v.reads {
		if slices.ContainsFunc(points, func(d PointData) bool { return d.Holder == read.holder }) {
			list = append(list, read.holder)
		}
	}
	return list
}

// batchCode returns the code for a kind of batch, compiling it on first use.
func (v *variant) batchCode(op string, kind Kind, perPoint []*data.Holder, c Config) (b *batchCode, err error) {
	defer fault.Catch(&err)
	v.building.Lock()
	defer v.building.Unlock()
	if b = v.findBatchCode(kind, perPoint); b != nil {
		return b, nil
	}
	b = &batchCode{kind: kind, perPoint: slices.Clone(perPoint)}
	if err := b.compile(op, v, c); err != nil {
		return nil, errors.Join(fault.Wrap(op, err), b.close())
	}
	all := append([]*batchCode{b}, v.batchCodes()...)
	v.batches.Store(&all)
	return b, nil
}

func (b *batchCode) compile(op string, v *variant, c Config) error {
	d, err := v.deriveWithin(op, b.kind, c)
	if err != nil {
		return err
	}
	alone := *d.For()
	alone.Workers = 1 // the workers go across the points
	d.Target, d.Dump = &alone, d.Dump.Sub(kinds[b.kind].name+"-batch")

	var own []loop.BufferID
	for _, read := range v.reads {
		if slices.Contains(b.perPoint, read.holder) {
			own, d.Buffers[read.buffer].External = append(own, read.buffer), 0
		}
	}
	if own = append(own, inputBuffer, d.result); d.Product != loop.NoBuffer {
		own = append(own, d.Product)
	}
	add := func(loops *loop.Program, points int) error {
		e, err := v.load(loops, d, c)
		if err != nil {
			return err
		}
		tile := tileCode{executable: e, points: points}
		for _, buf := range own[:len(b.perPoint)] {
			tile.perPoint = append(tile.perPoint, e.locate(loops, buf))
		}
		b.tiles = append(b.tiles, tile)
		return nil
	}
	loops, err := d.optimise(c)
	if err != nil {
		return err
	}
	if err := add(loops, 1); err != nil {
		return err
	}
	if loops.Dump = d.Dump.Sub("abreast"); d.HasRepeat() {
		abreast := alone
		abreast.Abreast = true
		d.Target, d.Dump = &abreast, loops.Dump
		loops = loop.Optimise(d.Program)
	}
	if b.plan = loops.PlanAbreast(own); b.plan.Runs == 1 {
		return nil
	}
	return add(loops.Abreast(b.plan.Runs, own), b.plan.Runs)
}

func (b *batchCode) close() (err error) {
	for _, tile := range b.tiles {
		err = errors.Join(err, tile.close())
	}
	return err
}
