package main

import "strconv"

// missing stands in a table for a figure that does not apply.
const missing = "-"

func formatTime(ns float64) string { return scale(ns, 1000, "ns", "µs", "ms", "s") }

func formatBytes(n int64) string {
	switch {
	case n == 0:
		return missing
	case n < 1024:
		return strconv.FormatInt(n, 10) + " B"
	}
	return scale(float64(n)/1024, 1024, "KiB", "MiB", "GiB")
}

func formatRatio(r float64) string {
	if r == 0 {
		return missing
	}
	return round(r)
}

// scale writes v in the largest fitting unit, each being step times the one before.
func scale(v, step float64, units ...string) string {
	for v >= step-0.5 && len(units) > 1 {
		v, units = v/step, units[1:]
	}
	return round(v) + " " + units[0]
}

// round keeps about three digits, and never uses an exponent.
func round(v float64) string {
	decimals := 0
	switch {
	case v < 9.995:
		decimals = 2
	case v < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}
