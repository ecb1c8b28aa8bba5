package gradbench

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
)

// agree returns an error unless two outputs have one structure, and each pair
// of numbers a and e has |a − e| ≤ tolerance·max(1, |a| + |e|).
func agree(got, want json.RawMessage, tolerance float64) error {
	var a, e any
	if err := json.Unmarshal(got, &a); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	if err := json.Unmarshal(want, &e); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	if d := difference(a, e, tolerance); d != "" {
		return fmt.Errorf("output%s", d)
	}
	return nil
}

// difference returns the path to the first difference and what it is, or else nothing.
func difference(got, want any, tolerance float64) string {
	switch e := want.(type) {
	case float64:
		if a, ok := got.(float64); ok && math.Abs(a-e) <= tolerance*max(1, math.Abs(a)+math.Abs(e)) {
			return ""
		} else if ok {
			return fmt.Sprintf(" is %v, not %v", a, e)
		}
	case []any:
		if a, ok := got.([]any); ok && len(a) == len(e) {
			for i := range e {
				if d := difference(a[i], e[i], tolerance); d != "" {
					return fmt.Sprintf("[%d]%s", i, d)
				}
			}
			return ""
		}
	case map[string]any:
		if a, ok := got.(map[string]any); ok && len(a) == len(e) {
			for _, key := range slices.Sorted(maps.Keys(e)) {
				if d := difference(a[key], e[key], tolerance); d != "" {
					return "." + key + d
				}
			}
			return ""
		}
	}
	return " differs in structure"
}
