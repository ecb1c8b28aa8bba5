package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"
)

func writeTable(w io.Writer, races []race) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	var problems strings.Builder
	for _, r := range races {
		fmt.Fprintf(&problems, "%s\t", r.problem)
	}

	fmt.Fprintf(t, "Value plus gradient in µs, best round (allocations)\n\n\t%s\n", &problems)
	for i, e := range races[0].entries {
		fmt.Fprintf(t, "%s\t", e.name)
		for _, r := range races {
			fmt.Fprintf(t, "%s (%d)\t", round(r.entries[i].microseconds), r.entries[i].allocs)
		}
		fmt.Fprintln(t)
	}

	fmt.Fprintf(t, "\nSpeed-up over the fastest other library\n\n\t%sgeomean\t\n", &problems)
	for i, e := range races[0].entries {
		if e.team != ours {
			continue
		}
		fmt.Fprintf(t, "%s\t", e.name)
		var speedups []float64
		for _, r := range races {
			speedups = append(speedups, r.speedup(i))
			fmt.Fprintf(t, "%s\t", round(r.speedup(i)))
		}
		fmt.Fprintf(t, "%s\t\n", round(stat.GeometricMean(speedups, nil)))
	}
	return t.Flush()
}

// round keeps no more digits than repeat from run to run.
func round(v float64) string {
	if v < 9.95 {
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}
