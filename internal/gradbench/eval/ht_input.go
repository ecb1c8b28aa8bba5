package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ad/ad"
)

func readHand(in *object) *hand {
	data := in.object("data")
	model := data.object("model")
	model.integer("bone_count", bones, bones)
	h := &hand{
		parents:   model.wholes("parents", model.vector("parents", bones), -1, bones-1),
		relatives: readTransforms(model, "base_relatives"),
		inverses:  readTransforms(model, "inverse_base_absolutes"),
		positions: model.matrix("base_positions", free, 4),
		mirrored:  field[bool](model, "is_mirrored", "true or false"),
		points:    data.matrix("points", free, 3),
	}
	for b, parent := range h.parents {
		model.require(parent < b, "parents", "gives bone %d the parent %d, which is not an earlier bone", b, parent)
	}
	h.weights = model.matrix("weights", h.positions.rows, bones)

	targets := h.positions.rows
	if us := field[[][]float64](in, "us", "an array of arrays of numbers"); len(us) > 0 {
		h.us = in.join("us", us, h.points.rows, 2)
		triangles := model.matrix("triangles", free, 3)
		h.triangles, targets = model.wholes("triangles", triangles.data, 0, h.positions.rows-1), triangles.rows
	}
	h.correspondences = data.wholes("correspondences", data.vector("correspondences", h.points.rows), 0, targets-1)
	return h
}

func readTransforms(model *object, name string) []transform {
	all := field[[][][]float64](model, name, "an array of matrices")
	model.extent(name, "matrices", len(all), bones)
	transforms := make([]transform, bones)
	for b := 0; b < bones && model.err == nil; b++ {
		for i, x := range model.join(name, all[b], 4, 4).data {
			transforms[b][i/4][i%4] = ad.Const(x)
		}
	}
	return transforms
}

// ErrNoModel reports that the workloads of ht cannot be generated.
var ErrNoModel = errors.New("the hand model is absent: it comes from ht.jsonl.gz of the reference data")

func handWorkloads() (all []Workload) {
	for i, n := range []int{100, 192, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 51200, 100000} {
		all = append(all, Workload{fmt.Sprintf("hand%d_t26_c%d", i+1, n), n == 800, func(g generator) (any, error) {
			model, triangles, err := bigHandModel(g.reference)
			if err != nil {
				return nil, err
			}
			correspondences := make([]int, n)
			for i := range correspondences {
				correspondences[i] = g.IntN(triangles)
			}
			return fields{
				"theta": g.normal(poseLen), "us": g.uniformMatrix(n, 2),
				"data": fields{"model": model, "correspondences": correspondences, "points": g.normalMatrix(n, 3)},
			}, nil
		}})
	}
	return all
}

// bigHandModel returns the model of the default workloads and its number of triangles.
func bigHandModel(reference string) (model json.RawMessage, triangles int, err error) {
	if reference == "" {
		return nil, 0, ErrNoModel
	}
	cases, err := ReadCases(reference, "ht")
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", ErrNoModel, err)
	}
	for _, c := range cases {
		var input struct {
			Data struct{ Model json.RawMessage }
		}
		var mesh struct{ Triangles [][3]int }
		if strings.HasPrefix(c.Description, "complicated_big") && json.Unmarshal(c.Input, &input) == nil &&
			json.Unmarshal(input.Data.Model, &mesh) == nil && len(mesh.Triangles) > 0 {
			return input.Data.Model, len(mesh.Triangles), nil
		}
	}
	return nil, 0, fmt.Errorf("%w, which has no complicated_big case", ErrNoModel)
}
