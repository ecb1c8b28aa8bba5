package eval

import (
	"slices"

	"github.com/ad/ad"
)

var ht = Eval{
	Name: "ht", Primal: "objective", Derivatives: []string{"jacobian"},
	prepare: prepareHT, workloads: handWorkloads,
	Shortcut: "only the vertices that a point refers to are posed, where the C++ poses them all",
}

const (
	bones   = 22
	fingers = 5
	poseLen = 6 + 4*fingers
)

// A hand is the part of an ht input that describes the model and the measurements.
type hand struct {
	parents             []int
	relatives, inverses []transform
	positions, weights  matrix
	mirrored            bool

	triangles       []int // three vertices each
	correspondences []int
	points          matrix
	us              matrix // no rows in the simple variant
}

func prepareHT(t *Task, in *object) error {
	pose, h := in.vector("theta", poseLen), readHand(in)
	if in.err != nil {
		return in.err
	}
	// A residual depends on no point's u but its own. So its derivatives by those
	// are the ones by two numbers, both zero, that are added to every point's.
	x := pose
	if h.us.rows > 0 {
		x = slices.Concat([]float64{0, 0}, pose)
	}
	y := make([]float64, 3*h.points.rows)
	if t.primal {
		t.output = func() any { return y }
		return t.values(y, h.residuals, nil, x)
	}

	if err := t.reserve(6*floatBytes, len(y), len(x)); err != nil { // with its text
		return err
	}
	jacobian := matrix{len(y), len(x), make([]float64, len(y)*len(x))}
	t.output = func() any { return jacobian }
	if t.eager() {
		tape := t.newTape()
		t.run = func() error { return tape.Jacobian(jacobian.data, y, h.residuals, x) }
		return nil
	}
	p, err := t.own(ad.CompileVector(h.residuals, len(y), x, t.limit()))
	t.run = func() error { return p.Jacobian(jacobian.data, y, x) }
	return err
}

// residuals takes the pose, which in the complicated variant follows the shift of us.
func (h *hand) residuals(y, x []ad.Var) {
	vertex := h.skin(x[len(x)-poseLen:])
	for i, c := range h.correspondences {
		var at vec3
		if h.us.rows == 0 {
			at = vertex(c)
		} else {
			corners, u := h.triangles[3*c:], h.us.row(i)
			u0, u1 := x[0].AddConst(u[0]), x[1].AddConst(u[1])
			at = vertex(corners[0]).scale(u0).add(vertex(corners[1]).scale(u1)).add(vertex(corners[2]).scale(ad.Const(1).Sub(u0).Sub(u1)))
		}
		*(*vec3)(y[3*i:]) = constVec3(h.points.row(i)).sub(at)
	}
}

// skin returns the function from a vertex to its place in the world, which
// poses each vertex when it is first asked for.
func (h *hand) skin(pose []ad.Var) func(v int) vec3 {
	moves, r, shift := h.skeleton(pose), vec3(pose), vec3(pose[3:])
	turns := r.dot(r).Sqrt().Step(ad.Const(1e-4))
	var axes [3]vec3
	for j := range axes {
		axes[j][j] = ad.Const(1)
		axes[j] = where3(turns, rotate(r, axes[j]), axes[j])
	}
	if h.mirrored {
		axes[0] = axes[0].scale(ad.Const(-1))
	}

	posed := make(map[int]vec3)
	return func(v int) vec3 {
		if at, ok := posed[v]; ok {
			return at
		}
		var p vec3
		for b, weight := range h.weights.row(v) {
			if weight != 0 {
				for j := range p {
					p[j] = p[j].Add(ad.DotConst(moves[b][j][:], h.positions.row(v)).MulConst(weight))
				}
			}
		}
		posed[v] = axes[0].scale(p[0]).add(axes[1].scale(p[1])).add(axes[2].scale(p[2])).add(shift)
		return posed[v]
	}
}

// skeleton returns the transform of each bone from the base pose.
func (h *hand) skeleton(pose []ad.Var) (moves [bones]transform) {
	var phi, psi [bones]ad.Var
	for f := range fingers {
		angles, b := pose[6+4*f:], 2+4*f
		phi[b], psi[b], phi[b+1], phi[b+2] = angles[0], angles[1], angles[2], angles[3]
	}
	var absolutes [bones]transform
	for b, parent := range h.parents {
		absolutes[b] = h.relatives[b].times(jointRotation(phi[b], psi[b]))
		if parent >= 0 {
			absolutes[b] = absolutes[parent].times(absolutes[b])
		}
		moves[b] = absolutes[b].times(h.inverses[b])
	}
	return moves
}

// A transform is a matrix that acts on homogeneous column vectors.
type transform [4][4]ad.Var

func (a transform) times(b transform) (c transform) {
	for j := range 4 {
		column := []ad.Var{b[0][j], b[1][j], b[2][j], b[3][j]}
		for i := range 4 {
			c[i][j] = ad.Dot(a[i][:], column)
		}
	}
	return c
}

// jointRotation turns by phi about the x axis and then by psi about the z axis.
func jointRotation(phi, psi ad.Var) transform {
	sx, cx, sz, cz := phi.Sin(), phi.Cos(), psi.Sin(), psi.Cos()
	return transform{
		{cz, sz.Mul(cx).Neg(), sz.Mul(sx)},
		{sz, cz.Mul(cx), cz.Mul(sx).Neg()},
		{1: sx, 2: cx},
		{3: ad.Const(1)},
	}
}
