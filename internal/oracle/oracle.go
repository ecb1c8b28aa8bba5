// Package oracle reads the reference values in testdata, for tests.
package oracle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Number is a float64 that JSON may spell "NaN", "+Inf" or "-Inf".
type Number float64

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(text []byte) error {
	f, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*n = Number(f)
	return err
}

// Floats converts numbers.
func Floats(numbers []Number) []float64 {
	floats := make([]float64, len(numbers))
	for i, n := range numbers {
		floats[i] = float64(n)
	}
	return floats
}

// A Scalar is a line of scalar.jsonl or special.jsonl. A nil number is not to be checked.
type Scalar struct {
	Op         string
	Args       []Number
	Value      *Number
	Grad, Hess []*Number
	Hard       bool
}

// Read decodes the named file of the folder $AD_ORACLE, or else of dir.
func Read[Case any](dir, name string) ([]Case, error) {
	return ReadFile[Case](filepath.Join(cmp.Or(os.Getenv("AD_ORACLE"), dir), name))
}

// ReadFile decodes a file whatever $AD_ORACLE is.
func ReadFile[Case any](name string) ([]Case, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var cases []Case
	for d := json.NewDecoder(strings.NewReader(string(text))); d.More(); {
		var c Case
		if err := d.Decode(&c); err != nil {
			return nil, fmt.Errorf("%s, case %d: %w", name, len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// An Array is a tensor in array.jsonl.
type Array struct {
	Shape []int
	Data  []Number
}

// An ArrayCase is a line of array.jsonl.
type ArrayCase struct {
	Op    string
	Attrs struct {
		Axis, Extent, Start, Length, Size, Step, Dilation, Rows, Stride, Padding int
		FullExtent                                                               int `json:"full_extent"`
		Shape, Order, Indices                                                    []int
		Epsilon                                                                  float64
		Operator                                                                 string
	}
	Inputs, Grads     []Array
	Output, Cotangent Array
}
