package main

import (
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench/peers/internal/library"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "chart.png")
	require.NoError(t, run(&out, time.Microsecond, 1, path))
	for _, l := range library.All {
		assert.Regexp(t, l.Name+`( +[\d.]+ \(\d+\)){4}\n`, out.String())
	}
	chart, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = png.Decode(strings.NewReader(string(chart)))
	assert.NoError(t, err)
}

func TestSpeedupIsOverTheFastestLibraryOfEachRace(t *testing.T) {
	timed := func(problem string, a, b float64) race {
		return race{problem, []entry{{"us", ours, 2, 0}, {"hand", byHand, 1, 0}, {"a", theirs, a, 0}, {"b", theirs, b, 0}}}
	}
	var out strings.Builder
	require.NoError(t, writeTable(&out, []race{timed("p", 4, 90), timed("q", 70, 16)}))
	assert.Regexp(t, `us +2\.0 +8\.0 +4\.0\n`, out.String())
}

func TestRunRefusesNoTime(t *testing.T) {
	assert.ErrorContains(t, run(io.Discard, 0, 1, ""), "positive")
	assert.ErrorContains(t, run(io.Discard, 1, 0, ""), "positive")
}
