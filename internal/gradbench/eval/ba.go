package eval

import (
	"math"
	"slices"

	"github.com/ad/ad"
)

var ba = Eval{
	Name: "ba", Primal: "objective", Derivatives: []string{"jacobian"},
	prepare: prepareBA,
	workloads: func() (all []Workload) {
		for i, s := range [][3]int{
			{49, 7776, 31843}, {21, 11315, 36455}, {161, 48126, 182072}, {372, 47423, 204472}, {257, 65132, 225911},
			{539, 65220, 277273}, {93, 61203, 287451}, {88, 64298, 383937}, {810, 88814, 393775}, {1197, 126327, 563734},
			{1723, 156502, 678718}, {253, 163691, 899155}, {245, 198739, 1091386}, {356, 226730, 1255268},
		} {
			all = append(all, workload(i+1 == 3, func(generator) fields {
				// A camera that sees the point near the feature. No time depends on the values.
				return fields{
					"n": s[0], "m": s[1], "p": s[2], "x": []float64{7, 0.1, 3}, "w": 0.4, "feat": []float64{270, 830},
					"cam": []float64{-0.75, -1.1, -0.85, 35, 40, 54, 420, 6, -8.5, 0.09, 0.003},
				}
			}, "ba%d_n%d_m%d_p%d", i+1, s[0], s[1], s[2]))
		}
		return all
	},
}

const (
	cameraLen   = 11
	unknownsLen = cameraLen + 3 + 1 // of an observation: camera, point, weight
	recordLen   = unknownsLen + 2   // those and its feature
	entriesEach = 2*unknownsLen + 1 // of the Jacobian, for each observation
	shown       = 30                // the output has this many of an array, and its last
)

// A bundle has n cameras, m points and p observations.
type bundle struct {
	n, m, p                            int
	cameras, points, weights, features []float64
}

func prepareBA(t *Task, in *object) error {
	const most = math.MaxInt32 / (2 * entriesEach) // so that indices fit in 32 bits
	b := &bundle{n: in.integer("n", 1, most), m: in.integer("m", 1, most), p: in.integer("p", shown/3, most)}
	camera, point, weight, feature := in.vector("cam", cameraLen), in.vector("x", 3), in.real("w"), in.vector("feat", 2)
	if in.err != nil {
		return in.err
	}
	if err := t.reserve(floatBytes, cameraLen*b.n+3*b.m+2*entriesEach*b.p); err != nil {
		return err
	}
	b.cameras, b.points = slices.Repeat(camera, b.n), slices.Repeat(point, b.m)
	b.weights, b.features = slices.Repeat([]float64{weight}, b.p), slices.Repeat(feature, b.p)
	if t.primal {
		y := make([]float64, 3*b.p)
		t.output = func() any {
			return fields{
				"reproj_error": fields{"elements": y[:2], "repeated": b.p},
				"w_err":        fields{"element": y[2*b.p], "repeated": b.p},
			}
		}
		return b.mapObservations(t, y, baResiduals)
	}

	rows, cols, entries := make([]int32, 3*b.p+1), make([]int32, entriesEach*b.p), make([]float64, entriesEach*b.p)
	if t.eager() {
		tape := t.newTape()
		t.run = func() error { return b.recordEntries(tape, entries) }
	} else if err := b.mapObservations(t, entries, baEntries); err != nil {
		return err
	}
	// The pattern never changes, but other tools build it in every run.
	differentiate := t.run
	t.run = func() error { b.pattern(rows, cols); return differentiate() }
	t.output = func() any { return fields{"rows": abridge(rows), "cols": abridge(cols), "vals": abridge(entries)} }
	return nil
}

func abridge[T any](s []T) []T { return slices.Concat(s[:shown], s[len(s)-1:]) }

// reproject returns the two residuals of an observation with the unknowns x.
func reproject(x, feature []ad.Var) (e [2]ad.Var) {
	r, centre, focal, principal, kappa := vec3(x), vec3(x[3:]), x[6], x[7:9], x[9:11]
	v, weight := vec3(x[cameraLen:]).sub(centre), x[cameraLen+3]
	y := where3(r.dot(r), rotate(r, v), v.add(r.cross(v)))
	depth := y[2].Recip()
	u := [2]ad.Var{y[0].Mul(depth), y[1].Mul(depth)}
	rho := u[0].Square().Add(u[1].Square())
	zoom := focal.Mul(kappa[1].Mul(rho).Add(kappa[0]).Mul(rho).AddConst(1))
	for j := range e {
		e[j] = weight.Mul(zoom.Mul(u[j]).Add(principal[j]).Sub(feature[j]))
	}
	return e
}

func weightResidual(w []ad.Var) ad.Var { return w[0].Square().Neg().AddConst(1) }

// baResiduals stores the three residuals of the observation with a given record.
func baResiduals(y, record []ad.Var) {
	e := reproject(record, record[unknownsLen:])
	y[0], y[1], y[2] = e[0], e[1], weightResidual(record[unknownsLen-1:])
}

// baEntries stores their derivatives.
func baEntries(y, record []ad.Var) {
	x, feature := record[:unknownsLen], record[unknownsLen:]
	for j := range 2 {
		copy(y[j*unknownsLen:], ad.Grad(func(x []ad.Var) ad.Var { return reproject(x, feature)[j] }, x))
	}
	y[2*unknownsLen] = ad.Grad(weightResidual, x[unknownsLen-1:])[0]
}

// gather stores the record of observation i.
func (b *bundle) gather(record []float64, i int) {
	*(*[cameraLen]float64)(record) = [cameraLen]float64(b.cameras[cameraLen*(i%b.n):])
	*(*[3]float64)(record[cameraLen:]) = [3]float64(b.points[3*(i%b.m):])
	record[unknownsLen-1], record[unknownsLen], record[unknownsLen+1] = b.weights[i], b.features[2*i], b.features[2*i+1]
}

// mapObservations makes the task store in dst the results of f for the record of
// each observation. The last result of each, that of the weight, goes at the end.
// One program serves every batch of observations, and its memory stays in the cache.
func (b *bundle) mapObservations(t *Task, dst []float64, f ad.VectorFunc) error {
	const batch = 32
	width := len(dst) / b.p
	records, results := make([]float64, batch*recordLen), make([]float64, batch*width)
	each := func(y, records []ad.Var) {
		for i := range batch {
			f(y[i*width:][:width], records[i*recordLen:][:recordLen])
		}
	}
	all := func(records ad.Tensor) ad.Tensor {
		return ad.MapRows(func(rows []ad.Tensor) ad.Tensor {
			y := make([]ad.Var, width)
			f(y, rows[0].Vars(nil))
			return ad.TensorOf(y)
		}, records.Reshape(batch, recordLen))
	}
	err := t.values(results, each, all, records)
	runBatch := t.run
	t.run = func() error {
		for from := 0; from < b.p; from += batch {
			count := min(batch, b.p-from)
			for i := range count {
				b.gather(records[i*recordLen:], from+i)
			}
			if err := runBatch(); err != nil {
				return err
			}
			for i := range count {
				y := results[i*width:][:width]
				copy(dst[(from+i)*(width-1):], y[:width-1])
				dst[b.p*(width-1)+from+i] = y[width-1]
			}
		}
		return nil
	}
	return err
}

// recordEntries stores the entries of the Jacobian, with a tape for each observation.
func (b *bundle) recordEntries(tape *ad.Tape, entries []float64) error {
	record, e := make([]float64, recordLen), make([]float64, 2)
	residuals := func(y, x []ad.Var) {
		*(*[2]ad.Var)(y) = reproject(x, []ad.Var{ad.Const(record[unknownsLen]), ad.Const(record[unknownsLen+1])})
	}
	for i := range b.p {
		b.gather(record, i)
		if err := tape.Jacobian(entries[2*unknownsLen*i:][:2*unknownsLen], e, residuals, record[:unknownsLen]); err != nil {
			return err
		}
		if _, err := tape.Gradient(entries[2*unknownsLen*b.p+i:][:1], weightResidual, b.weights[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// pattern stores the row offsets and the columns of the Jacobian.
func (b *bundle) pattern(rows, cols []int32) {
	for i := range b.p {
		at, last := 2*unknownsLen*i, 2*unknownsLen*b.p+i
		camera, point, weight := int32(cameraLen*(i%b.n)), int32(cameraLen*b.n+3*(i%b.m)), int32(cameraLen*b.n+3*b.m+i)
		for j := range 2 {
			row := (*[unknownsLen]int32)(cols[at+j*unknownsLen:])
			for k := range int32(cameraLen) {
				row[k] = camera + k
			}
			row[cameraLen], row[cameraLen+1], row[cameraLen+2], row[cameraLen+3] = point, point+1, point+2, weight
			rows[2*i+j+1] = int32(at + (j+1)*unknownsLen)
		}
		cols[last], rows[2*b.p+i+1] = weight, int32(last+1)
	}
}
