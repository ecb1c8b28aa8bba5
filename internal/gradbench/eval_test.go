package gradbench

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/gradbench/eval"
)

// solve returns the output of a task's last run. A second shows any state that the first left.
func solve(t *testing.T, engine eval.Engine, module, function string, input json.RawMessage, runs int) json.RawMessage {
	t.Helper()
	e, err := eval.Find(module)
	require.NoError(t, err)
	task, err := e.Prepare(function, input, eval.Config{Engine: engine, MaxBytes: 1 << 30})
	require.NoError(t, err)
	defer func() { assert.NoError(t, task.Close()) }()
	for range runs {
		require.NoError(t, task.Run())
	}
	text, err := output(task)
	require.NoError(t, err)
	return text
}

var everyCase = flag.Bool("every-case", false, "also run the slow reference cases")

// quickCases says how many cases come before the slow ones, for the evals that have any.
var quickCases = map[string]int{"ba": 4, "ht": 6, "lstm": 4, "particle": 1, "saddle": 4}

func TestReferenceCases(t *testing.T) {
	root := os.Getenv("AD_REFERENCE_DATA")
	if root == "" {
		t.Skip("set AD_REFERENCE_DATA to a folder whose gradbench/ holds GradBench's reference cases")
	}
	for _, e := range eval.All() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			if testing.Short() && (e.Name == "ht" || e.Primal == "") {
				t.Skip("slow")
			}
			cases, err := eval.ReadCases(filepath.Join(root, "gradbench"), e.Name)
			require.NoError(t, err)
			require.NotEmpty(t, cases)
			if testing.Short() {
				cases = cases[:2]
			} else if n, ok := quickCases[e.Name]; ok && !*everyCase {
				cases = cases[:n]
			}
			for _, c := range cases {
				for _, engine := range engines {
					got := solve(t, engine, c.Module, c.Function, c.Input, 1)
					tolerance := 1e-9
					if e.Name == "saddle" {
						tolerance *= 1e-5 // the size of its answers
					}
					assert.NoError(t, agree(got, c.Output, tolerance), "%s %s %s", engine, c.Function, c.Description)
				}
			}
		})
	}
}

func TestKnownAnswers(t *testing.T) {
	const clusters = `{"points":[[0],[2],[10]],"centroids":[[0],[7]]}`
	const normal = `{"d":1,"k":1,"n":1,"m":0,"gamma":1,"x":[[3]],"alpha":[5],"mu":[[1]],"q":[[0]],"l":[[]]}`
	const silent = `{"main_params":[[0,0,0,0],[0,0,0,0]],"extra_params":[[0],[0],[0]],"state":[[0],[0]],"sequence":[[1],[1]]}`
	for _, c := range []struct{ module, function, input, want string }{
		{"llsq", "primal", `{"x":[1,2],"n":3}`, `2.5`},
		{"llsq", "gradient", `{"x":[1,2],"n":3}`, `[3,2]`},
		{"llsq", "gradient", `{"x":[1],"n":2}`, `[2]`},
		{"llsq", "primal", `{"x":[1` + strings.Repeat(",0", 25_000) + `],"n":2}`, `2`},
		{"lse", "gradient", `{"x":[900,900]}`, `[0.5,0.5]`},
		{"det", "primal", `{"A":[4],"ell":1}`, `4`},
		{"det", "gradient", `{"A":[1,2,3,4],"ell":2}`, `[4,-3,-2,1]`},
		{"ode", "primal", `{"x":[3],"s":2}`, `[6]`},
		{"ode", "gradient", `{"x":[3,5],"s":1}`, `[10,6]`},
		{"gmm", "jacobian", normal, `{"alpha":[0],"mu":[[2]],"q":[[-4]],"l":[[]]}`},
		{"kmeans", "cost", clusters, `13`},
		{"kmeans", "dir", clusters, `[[-1],[-3]]`},
		{"lstm", "objective", silent, `1.0986122886681098`}, // log 3
		{"lstm", "jacobian", silent, `[0,0,0,0,0,0,0,0,0,0,-0.6666666666666666]`},
		{"saddle", "rf", `{"start":[0,0]}`, `[0,0,0,0]`},
		{"saddle", "fr", `{"start":[0,0]}`, `[0,0,0,0]`},
		// The camera is not turned, which is a case of its own.
		{"ba", "objective", bundleInput(2, 3, 10, "3"), `{"reproj_error":{"elements":[3,9],"repeated":10},"w_err":{"element":-8,"repeated":10}}`},
		{"ba", "jacobian", bundleInput(1, 1, 10, "1"), `{
			"rows":[0,15,30,45,60,75,90,105,120,135,150,165,180,195,210,225,240,255,270,285,300,301,302,303,304,305,306,307,308,309,310],
			"cols":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,23],
			"vals":[-4,4,-4,-2,0,2,1,1,0,10,50,2,0,-2,1,-10,4,2,0,-2,4,2,0,1,20,100,0,2,-4,3,-2]}`},
	} {
		for _, engine := range engines {
			got := solve(t, engine, c.module, c.function, json.RawMessage(c.input), 2)
			assert.NoError(t, agree(got, json.RawMessage(c.want), 1e-12), "%s %s %s", engine, c.module, c.function)
		}
	}
}

// TestStillHand has a hand whose bones are all the identity, so it only moves as a whole.
func TestStillHand(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	identities := list("[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]", 22)
	input := `{"theta":[0,0,0,10,20,30` + strings.Repeat(",0", 20) + `],"us":[],"data":{"correspondences":[0],"points":[[0,0,0]],"model":{
		"bone_count":22,"parents":` + list("-1", 22) + `,"base_relatives":` + identities + `,"inverse_base_absolutes":` + identities + `,
		"base_positions":[[1,2,3,1]],"weights":[[1` + strings.Repeat(",0", 21) + `]],"is_mirrored":true}}}`
	zeros := strings.Repeat(",0", 20)
	for _, engine := range engines {
		assert.JSONEq(t, `[-9,-22,-33]`, string(solve(t, engine, "ht", "objective", json.RawMessage(input), 2)))
		want := `[[0,0,0,-1,0,0` + zeros + `],[0,0,0,0,-1,0` + zeros + `],[0,0,0,0,0,-1` + zeros + `]]`
		assert.NoError(t, agree(solve(t, engine, "ht", "jacobian", json.RawMessage(input), 2), json.RawMessage(want), 0))
	}

	ht, err := eval.Find("ht")
	require.NoError(t, err)
	for _, edit := range [][3]string{
		{`"correspondences":[0]`, `"correspondences":[1]`, "input.data.correspondences has 1, not a whole number from 0 to 0"},
		{`"parents":[-1`, `"parents":[0`, "not an earlier bone"},
		{`"us":[]`, `"us":[[0,0]]`, "input.data.model.triangles is missing"},
	} {
		_, err := ht.Prepare("jacobian", json.RawMessage(strings.Replace(input, edit[0], edit[1], 1)), small)
		assert.ErrorContains(t, err, edit[2])
	}
}

func TestWorkloadsAreValid(t *testing.T) {
	for _, e := range eval.All() {
		input, err := e.Workloads()[0].Input("")
		if e.Name == "ht" {
			assert.ErrorIs(t, err, eval.ErrNoModel)
			continue
		}
		require.NoError(t, err)
		task, err := e.Prepare(e.Derivatives[0], input, eval.Config{Engine: eval.Eager, MaxBytes: 1 << 30})
		require.NoError(t, err, e.Name)
		assert.NoError(t, task.Close())
	}
}

func TestAgree(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":[1,2]}`, `{"a":[1,2.1]}`, "output.a[1] is 2, not 2.1"},
		{`[1]`, `[1,2]`, "output differs in structure"},
		{`{"a":1}`, `{"b":1}`, "output.b differs in structure"},
		{`[null]`, `[0]`, "output[0] differs in structure"},
	} {
		assert.EqualError(t, agree(json.RawMessage(c[0]), json.RawMessage(c[1]), 1e-4), c[2])
	}
	assert.NoError(t, agree(json.RawMessage(`[1e9,0]`), json.RawMessage(`[1.0001e9,1e-5]`), 1e-4))
}
