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
	cameraLen      = 11
	observationLen = cameraLen + 3 + 1    // the unknowns of an observation: camera, point, weight
	entriesEach    = 2*observationLen + 1 // of the Jacobian, for each observation
	shown          = 30                   // the output has this many of an array, and its last
)

// A bundle has n cameras, m points and p observations. Its unknowns are the
// cameras, the points and the weights, in that order.
type bundle struct {
	n, m, p  int
	features []float64
}

func prepareBA(t *Task, in *object) error {
	const most = math.MaxInt32 / (2 * entriesEach) // so that indices fit in 32 bits
	b := &bundle{n: in.integer("n", 1, most), m: in.integer("m", 1, most), p: in.integer("p", shown/3, most)}
	camera, point, weight, feature := in.vector("cam", cameraLen), in.vector("x", 3), in.real("w"), in.vector("feat", 2)
	if in.err != nil {
		return in.err
	}
	// The unknowns, the matrix, and the values that a trace holds.
	if err := t.reserve(8*floatBytes, cameraLen*b.n+3*b.m+entriesEach*b.p); err != nil {
		return err
	}
	x := slices.Concat(slices.Repeat(camera, b.n), slices.Repeat(point, b.m), slices.Repeat([]float64{weight}, b.p))
	b.features = slices.Repeat(feature, b.p)
	if !t.primal {
		return b.prepareJacobian(t, x)
	}
	y := make([]float64, 3*b.p)
	err := t.values(y, b.residuals, b.residualTensor, x)
	t.output = func() any {
		return fields{
			"reproj_error": fields{"elements": y[:2], "repeated": b.p},
			"w_err":        fields{"element": y[2*b.p], "repeated": b.p},
		}
	}
	return err
}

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

// columns stores the positions of the unknowns of observation i.
func (b *bundle) columns(dst *[observationLen]int32, i int) {
	camera, point := int32(cameraLen*(i%b.n)), int32(cameraLen*b.n+3*(i%b.m))
	for j := range int32(cameraLen) {
		dst[j] = camera + j
	}
	dst[cameraLen], dst[cameraLen+1], dst[cameraLen+2] = point, point+1, point+2
	dst[cameraLen+3] = int32(cameraLen*b.n + 3*b.m + i)
}

func (b *bundle) feature(i int) []ad.Var {
	return []ad.Var{ad.Const(b.features[2*i]), ad.Const(b.features[2*i+1])}
}

func (b *bundle) residuals(y, x []ad.Var) {
	var columns [observationLen]int32
	var own [observationLen]ad.Var
	for i := range b.p {
		b.columns(&columns, i)
		for j, column := range columns {
			own[j] = x[column]
		}
		e := reproject(own[:], b.feature(i))
		y[2*i], y[2*i+1], y[2*b.p+i] = e[0], e[1], weightResidual(own[observationLen-1:])
	}
}

// mapObservations returns the results of f for each observation, followed by
// that of g for each weight.
func (b *bundle) mapObservations(x ad.Tensor, f func(x, feature []ad.Var) []ad.Var, g ad.Func) ad.Tensor {
	cameraOf, pointOf := make([]int, b.p), make([]int, b.p)
	for i := range b.p {
		cameraOf[i], pointOf[i] = i%b.n, i%b.m
	}
	var params ad.Params
	cameras, points := params.Add("cameras", b.n, cameraLen).In(x), params.Add("points", b.m, 3).In(x)
	weights := params.Add("weights", b.p).In(x)
	y := ad.MapRows(func(rows []ad.Tensor) ad.Tensor {
		return ad.TensorOf(f(rows[2].Vars(rows[1].Vars(rows[0].Vars(nil))), rows[3].Vars(nil)))
	}, cameras.Gather(cameraOf), points.Gather(pointOf), weights, ad.ConstTensor(b.features, b.p, 2))
	return ad.Concat(0, y.Reshape(y.Len()), ad.Over(weights).Map(g).Collect())
}

func (b *bundle) residualTensor(x ad.Tensor) ad.Tensor {
	return b.mapObservations(x, func(x, feature []ad.Var) []ad.Var {
		e := reproject(x, feature)
		return e[:]
	}, weightResidual)
}

// entryTensor returns the entries of the Jacobian, row by row.
func (b *bundle) entryTensor(x ad.Tensor) ad.Tensor {
	return b.mapObservations(x, func(x, feature []ad.Var) (rows []ad.Var) {
		for j := range 2 {
			rows = append(rows, ad.Grad(func(x []ad.Var) ad.Var { return reproject(x, feature)[j] }, x)...)
		}
		return rows
	}, func(w []ad.Var) ad.Var { return ad.Grad(weightResidual, w)[0] })
}

// recordEntries is entryTensor with a tape for each observation.
func (b *bundle) recordEntries(tape *ad.Tape, entries, x []float64) error {
	var columns [observationLen]int32
	var own [observationLen]float64
	var e [2]float64
	for i := range b.p {
		b.columns(&columns, i)
		for j, column := range columns {
			own[j] = x[column]
		}
		err := tape.Jacobian(entries[2*observationLen*i:][:2*observationLen], e[:], func(y, x []ad.Var) {
			*(*[2]ad.Var)(y) = reproject(x, b.feature(i))
		}, own[:])
		if err != nil {
			return err
		}
		if _, err := tape.Gradient(entries[2*observationLen*b.p+i:][:1], weightResidual, own[observationLen-1:]); err != nil {
			return err
		}
	}
	return nil
}

// pattern stores the row offsets and the columns of the Jacobian.
func (b *bundle) pattern(rows, cols []int32) {
	weights := 2 * observationLen * b.p
	for i := range b.p {
		at := 2 * observationLen * i
		first, second := (*[observationLen]int32)(cols[at:]), (*[observationLen]int32)(cols[at+observationLen:])
		b.columns(first, i)
		*second, cols[weights+i] = *first, first[observationLen-1]
		rows[2*i+1], rows[2*i+2], rows[2*b.p+i+1] = int32(at+observationLen), int32(at+2*observationLen), int32(weights+i+1)
	}
}

func (b *bundle) prepareJacobian(t *Task, x []float64) error {
	rows, cols, entries := make([]int32, 3*b.p+1), make([]int32, entriesEach*b.p), make([]float64, entriesEach*b.p)
	if t.eager() {
		tape := t.newTape()
		t.run = func() error { return b.recordEntries(tape, entries, x) }
	} else if err := t.values(entries, nil, b.entryTensor, x); err != nil {
		return err
	}
	// The pattern never changes, but other tools build it in every run.
	differentiate := t.run
	t.run = func() error { b.pattern(rows, cols); return differentiate() }
	t.output = func() any { return fields{"rows": abridge(rows), "cols": abridge(cols), "vals": abridge(entries)} }
	return nil
}

func abridge[T any](s []T) []T { return slices.Concat(s[:shown], s[len(s)-1:]) }
