package gradbench

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/gradbench/eval"
)

var engines = []eval.Engine{eval.Compiled, eval.Eager}

// serve returns the answers to some lines, and the log.
func serve(t *testing.T, c eval.Config, lines string) (answers []answer, log string) {
	t.Helper()
	var out, errs bytes.Buffer
	require.NoError(t, (&Server{Config: c, Log: &errs}).Serve(strings.NewReader(lines), &out))
	for line := range bytes.Lines(out.Bytes()) {
		var a answer
		require.NoError(t, a.decode(line))
		answers = append(answers, a)
	}
	return answers, errs.String()
}

var small = eval.Config{Engine: eval.Compiled, MaxBytes: 16 << 20}

func evaluation(module, function, input string) string {
	return fmt.Sprintf(`{"id":7,"kind":"evaluate","module":%q,"function":%q,"input":%s}`+"\n", module, function, input)
}

func TestConversation(t *testing.T) {
	var out bytes.Buffer
	in := `{"id":0,"kind":"start","eval":"hello"}` + "\r\n\r\n  \n" + `{"id":1,"kind":"define","module":"hello"}
{"id":3,"kind":"analysis","of":2,"valid":true}
{"id":4,"kind":"end"}`
	require.NoError(t, (&Server{Config: small}).Serve(strings.NewReader(in), &out))
	assert.Equal(t, `{"id":0,"tool":"ad"}
{"id":1,"success":true}
{"id":3}
{"id":4}
`, out.String())

	assert.ErrorIs(t, (&Server{Config: small}).Serve(iotest.ErrReader(assert.AnError), &out), assert.AnError)
}

func TestRepetitions(t *testing.T) {
	answers, _ := serve(t, small, evaluation("hello", "double", "3")+
		evaluation("lse", "primal", `{"x":[1],"min_runs":5,"min_seconds":0}`)+
		evaluation("lse", "primal", `{"x":[1],"min_runs":0,"min_seconds":0}`)+
		evaluation("lse", "primal", `{"x":[1],"min_seconds":1e-4}`))
	require.Len(t, answers, 4)
	assert.JSONEq(t, "6", string(answers[0].Output))
	for i, runs := range []int{1, 5, 1} {
		assert.Len(t, answers[i].runs, runs)
	}
	var total time.Duration
	for _, run := range answers[3].runs {
		total += run
	}
	assert.GreaterOrEqual(t, total, 100*time.Microsecond)
}

func TestBadMessages(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":7,"kind":"evaluate","input":[1,`:                          "malformed message",
		`{"kind":5,"id":7}`:                                              "kind cannot be a number",
		`{"id":7}`:                                                       "kind is missing",
		`{"id":7,"kind":"define"}`:                                       "module is missing",
		`{"id":7,"kind":"define","module":"nope"}`:                       `unknown module "nope"`,
		`{"id":7,"kind":"evaluate","module":"lse"}`:                      "function is missing",
		`{"id":7,"kind":"evaluate","module":"lse","function":"primal"}`:  "input is missing",
		`{"id":7,"pad":"` + strings.Repeat("x", 2<<20) + `"}`:            "the limit is 2097152 bytes",
		evaluation("lse", "nope", `{}`):                                  `unknown function "nope"`,
		evaluation("hello", "square", `null`):                            "input must be a number",
		evaluation("hello", "square", `1e200`):                           "holds +Inf",
		evaluation("lse", "primal", `3`):                                 "input must be an object",
		evaluation("lse", "primal", `{}`):                                "input.x is missing",
		evaluation("lse", "primal", `{"x":[]}`):                          "input.x has no elements",
		evaluation("lse", "primal", `{"x":[1,null]}`):                    "input.x must be an array of numbers",
		evaluation("lse", "primal", `{"x":[1],"min_seconds":-1}`):        "min_seconds is negative",
		evaluation("llsq", "primal", `{"x":[1],"n":2.5}`):                "input.n has 2.5, not a whole number",
		evaluation("det", "primal", `{"A":[1,2,3],"ell":2}`):             "input.A has 3 elements, not 4",
		evaluation("kmeans", "dir", `{"points":[[1],[1,2]]}`):            "input.points has 2 columns, not 1",
		evaluation("lstm", "objective", `{"state":[[1]]}`):               "not two for each layer",
		evaluation("ht", "objective", `{"theta":[1]}`):                   "input.theta has 1 elements, not 26",
		evaluation("lse", "primal", `{"x":[1],"min_runs":1e9}`):          "memory limit",
		evaluation("llsq", "gradient", `{"x":[1],"n":2e9}`):              "memory limit",
		evaluation("ode", "gradient", `{"x":[1],"s":2e9}`):               "memory limit",
		evaluation("ba", "jacobian", bundleInput(1, 1, 30_000_000, "1")): "memory limit",
	} {
		answers, log := serve(t, small, line+"\n"+evaluation("hello", "square", "3"))
		require.Len(t, answers, 2, want)
		assert.Equal(t, int64(7), answers[0].ID, want)
		assert.Equal(t, new(false), answers[0].Success, want)
		assert.Contains(t, answers[0].Error, want)
		assert.JSONEq(t, "9", string(answers[1].Output), want)
		assert.Empty(t, log)
	}
}

func TestLinesWithoutID(t *testing.T) {
	for line, want := range map[string]string{
		`nonsense`:                  "malformed message",
		`[1]`:                       "it must be an object",
		`{"kind":"start"}`:          "id is missing",
		`{"id":"a","kind":"start"}`: "id cannot be a string",
		`{"id":12`:                  "malformed message",
		strings.Repeat(" ", 3<<20):  "too long",
	} {
		answers, log := serve(t, small, "\n"+line+"\n"+`{"id":1,"kind":"start"}`)
		assert.Equal(t, []answer{{ID: 1, Tool: "ad"}}, answers)
		assert.Regexp(t, "^line 2: .*"+want, log)
	}
}

func TestFullTapeIsAnError(t *testing.T) {
	answers, _ := serve(t, eval.Config{Engine: eval.Eager, MaxBytes: 1 << 20}, evaluation("ode", "gradient", `{"x":[1,2],"s":2e9}`))
	require.Len(t, answers, 1)
	assert.Contains(t, answers[0].Error, "limit")
}

func bundleInput(n, m, p int, weight string) string {
	return fmt.Sprintf(`{"n":%d,"m":%d,"p":%d,"cam":[0,0,0,0,0,0,2,0,0,0,0],"x":[1,2,1],"w":%s,"feat":[1,1],"min_seconds":0}`, n, m, p, weight)
}
