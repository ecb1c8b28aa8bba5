package eval

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// An object is a JSON object of an input. Its methods return a field, or note
// the first fault and from then on return zeros; check err before using any.
type object struct {
	*faults
	task   *Task
	path   string
	text   json.RawMessage
	fields map[string]json.RawMessage
}

type faults struct{ err error }

// free stands for an extent that the input may choose, from 1 up.
const free = -1

func newObject(t *Task, text json.RawMessage) *object {
	return &object{faults: new(faults), task: t, path: "input", text: text}
}

func (o *object) require(ok bool, name, format string, args ...any) {
	if !ok && o.err == nil {
		o.err = fmt.Errorf("%s.%s %s", o.path, name, fmt.Sprintf(format, args...))
	}
}

func (o *object) has(name string) bool {
	if o.err == nil && o.fields == nil && (json.Unmarshal(o.text, &o.fields) != nil || o.fields == nil) {
		o.err = fmt.Errorf("%s must be an object", o.path)
	}
	return o.err == nil && o.fields[name] != nil
}

// field decodes a field that holds no object. The error calls it what.
func field[T any](o *object, name, what string) (value T) {
	if o.require(o.has(name), name, "is missing"); o.err != nil {
		return value
	}
	// A slice grows by copying, and then an eval keeps a copy or two.
	text := o.fields[name]
	elements := bytes.Count(text, []byte(",")) + 3*bytes.Count(text, []byte("["))
	if o.err = o.task.reserve(4*floatBytes, elements); o.err != nil {
		return value
	}
	// Package json would leave a zero for a null.
	o.require(!bytes.Contains(text, []byte("null")) && json.Unmarshal(text, &value) == nil, name, "must be %s", what)
	return value
}

func (o *object) object(name string) *object {
	o.require(o.has(name), name, "is missing")
	return &object{faults: o.faults, task: o.task, path: o.path + "." + name, text: o.fields[name]}
}

func (o *object) real(name string) float64 { return field[float64](o, name, "a number") }

// integer accepts a whole number however it is written.
func (o *object) integer(name string, least, most int) int {
	return o.whole(name, o.real(name), least, most)
}

// count is integer for a size, which only memory limits.
func (o *object) count(name string, least int) int { return o.integer(name, least, math.MaxInt32) }

func (o *object) whole(name string, x float64, least, most int) int {
	o.require(x == math.Trunc(x) && float64(least) <= x && x <= float64(most), name, "has %v, not a whole number from %d to %d", x, least, most)
	if o.err != nil {
		return 0
	}
	return int(x)
}

func (o *object) wholes(name string, xs []float64, least, most int) []int {
	ints := make([]int, len(xs))
	for i, x := range xs {
		ints[i] = o.whole(name, x, least, most)
	}
	return ints
}

// extent checks a length and returns it.
func (o *object) extent(name, what string, got, want int) int {
	o.require(want != free || got > 0, name, "has no %s", what)
	o.require(want == free || got == want, name, "has %d %s, not %d", got, what, want)
	return got
}

func (o *object) vector(name string, n int) []float64 {
	v := field[[]float64](o, name, "an array of numbers")
	o.extent(name, "elements", len(v), n)
	return v
}

// A matrix is row-major.
type matrix struct {
	rows, cols int
	data       []float64
}

func (m matrix) row(i int) []float64 { return m.data[i*m.cols:][:m.cols] }

// MarshalJSON writes an array of rows.
func (m matrix) MarshalJSON() ([]byte, error) {
	rows := make([][]float64, m.rows)
	for i := range rows {
		rows[i] = m.row(i)
	}
	return json.Marshal(rows)
}

func (o *object) matrix(name string, rows, cols int) matrix {
	return o.join(name, field[[][]float64](o, name, "an array of arrays of numbers"), rows, cols)
}

func (o *object) join(name string, parts [][]float64, rows, cols int) matrix {
	o.extent(name, "rows", len(parts), rows)
	for _, row := range parts {
		cols = o.extent(name, "columns", len(row), cols)
	}
	if o.err != nil {
		return matrix{}
	}
	return matrix{len(parts), cols, slices.Concat(parts...)}
}

// repetitions returns the two fields that every eval but hello may have.
func (o *object) repetitions() (runs int, seconds float64) {
	runs, seconds = 1, 1
	if o.has("min_runs") {
		runs = o.count("min_runs", 0)
	}
	if o.has("min_seconds") {
		seconds = o.real("min_seconds")
		o.require(seconds >= 0, "min_seconds", "is negative")
	}
	return runs, seconds
}
