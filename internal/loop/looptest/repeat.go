package looptest

import (
	"slices"

	"github.com/ad/ad/internal/loop"
)

// repeat runs a repeat on the cells of its spans.
func repeat(r *loop.Repeat, spans [][]float64) {
	steps, taken := int(r.Steps), 0
	if i := r.FindRead(loop.Count); i >= 0 {
		steps = int(spans[i][0])
	}
	for _, span := range spans[len(r.Reads):] {
		clear(span)
	}
	state, next := r.FindRead(loop.State), r.FindWrite(loop.State)
	if state >= 0 {
		copy(spans[next], spans[state])
	}
	if r.Converged {
		return
	}
	goesOn := func() bool {
		return r.Flags == nil || slices.ContainsFunc(spans[next][r.Flags.Lo:r.Flags.Hi], func(v float64) bool { return v != 0 })
	}
	for ; taken < steps && goesOn(); taken++ {
		step := taken
		if r.Backward {
			step = steps - 1 - taken
		}
		m := stepMemory(r, r.Body, spans, step)
		if i := r.FindRead(loop.Rewound); i >= 0 {
			for earlier := range step {
				again := stepMemory(r, r.Rewind.Step, spans, earlier)
				again[r.Ports[i].Buf] = m[r.Ports[i].Buf]
				m[r.Ports[i].Buf] = again.Run(r.Rewind.Step)[r.Rewind.Next]
			}
		}
		if state >= 0 {
			m[r.Ports[state].Buf] = slices.Clone(spans[next])
		}
		for i, port := range r.Ports {
			if port.Kind == loop.Sum {
				m[port.Buf] = spans[i]
			}
		}
		m.Run(r.Body)
		for i := len(r.Reads); i < len(r.Ports); i++ {
			if port := r.Ports[i]; port.Kind != loop.Count {
				copy(partFor(r, i, spans[i], step), m[port.Buf])
			}
		}
	}
	if i := r.FindWrite(loop.Count); i >= 0 {
		copy(spans[i], slices.Repeat([]float64{float64(taken)}, len(spans[i])))
	}
}

// stepMemory returns the memory of a body, with what a repeat reads in a step.
func stepMemory(r *loop.Repeat, body *loop.Program, spans [][]float64, step int) Memory {
	m := NewMemory(body, loop.Pure)
	for i, port := range r.Ports[:len(r.Reads)] {
		if port.Kind != loop.Count && int(port.Buf) < len(m) && body.Buffers[port.Buf].Role == loop.Input {
			m[port.Buf] = partFor(r, i, spans[i], step)
		}
	}
	if r.Index != loop.NoBuffer {
		m[r.Index] = []float64{float64(step)}
	}
	return m
}

func partFor(r *loop.Repeat, port int, span []float64, step int) []float64 {
	if !r.Ports[port].Kind.Stepped() {
		return span
	}
	n := len(span) / int(r.Steps)
	return span[step*n:][:n]
}
