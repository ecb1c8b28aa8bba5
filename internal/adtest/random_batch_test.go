package adtest

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/ad/ad"
)

// checkBatches compares calls of many points with the model, as single calls have
// been. They go to clones, whose data are not the current ones. Every other Data
// differs between the points.
func (c *checker) checkBatches(builds []*build, r *rand.Rand) {
	const distinct = 3
	clones := mapped(builds, func(b *build) *build { return &build{Program: must(b.Clone()), setting: b.setting} })
	for _, d := range c.replaced {
		for _, b := range clones {
			c.succeedsIfRead("SetData", d, d.setFor(b.Program))
		}
	}
	var perPoint []replaceable
	for i, d := range c.replaced {
		if d.data != nil && (i+int(c.seed))%2 == 0 {
			perPoint = append(perPoint, d)
		}
	}
	values := make([][][]float64, len(perPoint))
	truths := tabulate(distinct, func(int) *truth {
		for i, d := range perPoint {
			d.change(r)
			values[i] = append(values[i], *d.values)
		}
		return c.program.truth(r)
	})
	for _, d := range c.replaced {
		d.change(r)
	}
	// There are mostly a few points, and else enough for more than one tile.
	order := tabulate([]int{1, 2, 5, 23, 70}[r.IntN(5)], func(int) int { return r.IntN(distinct) })
	c.truth = new(truth)
	for _, k := range order {
		t := truths[k]
		c.x, c.values, c.jacobian = append(c.x, t.x...), append(c.values, t.values...), append(c.jacobian, t.jacobian...)
	}
	for _, b := range clones {
		c.mode = b.setting.String()
		for i, d := range perPoint {
			c.succeedsIfRead("SetPointData", d, b.SetPointData(d.data, mapped(order, func(k int) []float64 { return values[i][k] })))
		}
		if !c.unread {
			c.checkBatch(b, truths[0].x)
		}
		c.succeeds("Close", b.Close())
	}
}

// succeedsIfRead notes data that only a part of the function reads which has not been compiled.
func (c *checker) succeedsIfRead(call string, d replaceable, err error) {
	if errors.Is(err, ad.ErrUnread) && (c.compares || !*d.read) {
		c.unread = true
	} else {
		c.succeeds(call, err)
	}
}

func (c *checker) checkBatch(b *build, x []float64) {
	defer b.setting.setThresholds()()
	before := slices.Clone(c.x)
	c.succeeds("Prepare", b.Prepare(x, ad.ForBatchValues))
	c.expect("BatchValues", c.values, nil, func(ys, _ []float64) error { return b.BatchValues(ys, c.x) })
	c.expect("Jacobians", c.jacobian, c.values, func(jacs, ys []float64) error { return b.Jacobians(jacs, ys, c.x) })
	if c.outputs() == 1 {
		c.expect("Gradients", c.jacobian, c.values, func(grads, ys []float64) error { return b.Gradients(ys, grads, c.x) })
	}
	if stats := b.Stats(); !slices.Equal(before, c.x) || stats.Fallbacks > 0 && !c.compares {
		c.fail("Gradients", "the points have changed, or the tape answered for a program that compares nothing: %+v", stats)
	}
}
