package nist

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// parse reads the numbers of one StRD file.
func parse(text string) (*Set, error) {
	var (
		s            Set
		observations int
		columns      int // of the data, once their heading has passed
	)
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		var err error
		switch {
		case len(words) == 0:
		case columns > 0:
			var v []float64
			if v, err = numbers(words, columns); err == nil {
				s.Y, s.X = append(s.Y, v[0]), append(s.X, v[1:])
			}
		case len(words) > 2 && words[0] == "Data:" && words[1] == "y":
			columns = len(words) - 1
		case len(words) > 2 && words[0] == fmt.Sprint("b", len(s.Parameters)+1) && words[1] == "=":
			var v []float64
			if v, err = numbers(words[2:], 4); err == nil {
				s.Starts[0], s.Starts[1] = append(s.Starts[0], v[0]), append(s.Starts[1], v[1])
				s.Parameters, s.Deviations = append(s.Parameters, v[2]), append(s.Deviations, v[3])
			}
		case strings.HasPrefix(line, "Residual Sum of Squares:"):
			s.RSS, err = strconv.ParseFloat(words[len(words)-1], 64)
		case strings.HasPrefix(line, "Number of Observations:"):
			observations, err = strconv.Atoi(words[len(words)-1])
		}
		if err != nil {
			return nil, fmt.Errorf("line %q: %w", strings.TrimSpace(line), err)
		}
	}
	if len(s.Parameters) == 0 {
		return nil, errors.New("no parameters")
	}
	if len(s.Y) != observations {
		return nil, fmt.Errorf("%d observations, but the header promises %d", len(s.Y), observations)
	}
	if strings.Contains(text, "log[y] =") {
		for i, y := range s.Y {
			s.Y[i] = math.Log(y)
		}
	}
	return &s, nil
}

// numbers parses exactly n words.
func numbers(words []string, n int) ([]float64, error) {
	if len(words) != n {
		return nil, fmt.Errorf("%d numbers, want %d", len(words), n)
	}
	v := make([]float64, n)
	for i, w := range words {
		var err error
		if v[i], err = strconv.ParseFloat(w, 64); err != nil {
			return nil, err
		}
	}
	return v, nil
}
