package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench"
	"github.com/ad/ad/internal/cpu"
)

const quick = "-sizes 5 -time 1ms -rounds 2 -minimize 10ms "

func adbench(args string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(strings.Fields(args), &out, &errs)
	return status, out.String(), errs.String()
}

func TestTableCoversEverything(t *testing.T) {
	status, stdout, stderr := adbench(quick + "-format table")
	require.Zero(t, status, stderr)
	assert.Empty(t, stderr, "progress is for terminals only")
	for _, p := range bench.Problems() {
		assert.Regexp(t, `(?m)^`+p.Name+` +5 +plain `, stdout)
	}
	for _, want := range append(bench.Engines(), "geomean", "L-BFGS", "All engines agree", cpu.Path()+" path") {
		assert.Contains(t, stdout, want)
	}
}

func TestTheDefaultIsASummary(t *testing.T) {
	status, stdout, stderr := adbench(quick + "-problems rosenbrock,decay,kmeans")
	require.Zero(t, status, stderr)
	assert.Regexp(t, `rosenbrock and 1 more +scalars( +[\d.]+){3}\n`, stdout)
	assert.Regexp(t, `kmeans +tensors( +[\d.]+){3}\n`, stdout)
	assert.Less(t, strings.Count(stdout, "\n"), 15)
}

func TestJSON(t *testing.T) {
	status, stdout, stderr := adbench(quick + "-problems garch,decay -engines tape -format json")
	require.Zero(t, status, stderr)
	var got struct {
		Path    string `json:"cpu_path"`
		Results []map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	assert.Equal(t, cpu.Path(), got.Path)
	require.Len(t, got.Results, 4)
	tape := got.Results[1]
	assert.JSONEq(t, `"tape"`, string(tape["engine"]))
	for _, key := range []string{"problem", "size", "ns_per_call", "ratio_to_plain", "allocs_per_call", "memory_bytes", "minimum", "gonum_minimum"} {
		assert.Contains(t, tape, key)
	}
	assert.NotContains(t, tape, "speedup_over_closure")
}

func TestBenchstat(t *testing.T) {
	status, stdout, stderr := adbench(quick + "-problems rosenbrock -engines hand -format benchstat")
	require.Zero(t, status, stderr)
	assert.Equal(t, 4, strings.Count(stdout, "Benchmark"), "two engines, two rounds")
	assert.Regexp(t, `(?m)^BenchmarkGradient/problem=rosenbrock/size=5/engine=hand(-\d+)?\t\d+\t[\d.]+ ns/op\t\d+ B/op\t\d+ allocs/op$`, stdout)
}

func TestUsageStatesTheLimits(t *testing.T) {
	status, stdout, _ := adbench("-h")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "-sizes list")
	assert.Regexp(t, `rosenbrock +inputs +2 +1000 +2000000`, stdout)
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"-fast":                       "not defined: -fast",
		"frobnicate":                  `unknown command "frobnicate"`,
		"-format xml":                 `unknown format "xml"; choose from benchstat, json, summary, table`,
		"-problems rosenbrock,":       `unknown problem ""`,
		"-engines tap":                `unknown engine "tap"; choose from plain, hand`,
		"-sizes 1.5":                  `"1.5" is not a size`,
		"-sizes 99999999999999999999": "is not a size",
		"-sizes -4":                   "size -4 is out of range",
		"-sizes 1000000000":           "rosenbrock takes 2 to 2000000 inputs",
		"-time 0":                     "must be positive",
		"-rounds 1000000":             "from 1 to 10000",
	} {
		status, stdout, stderr := adbench(args)
		assert.Equal(t, 2, status, args)
		assert.Empty(t, stdout, args)
		assert.Contains(t, stderr, want, args)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriteErrorFails(t *testing.T) {
	var stderr strings.Builder
	assert.Equal(t, 1, run(strings.Fields(quick+"-problems garch -engines hand"), fullDisk{}, &stderr))
	assert.Contains(t, stderr.String(), "disk full")
}

func TestStatusLineErasesItself(t *testing.T) {
	var out strings.Builder
	status := statusLine{w: &out}
	for _, text := range []string{"long", "so", ""} {
		status.show(text)
	}
	assert.Equal(t, "long\rso  \r  \r", out.String())
}
