package jit

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/vm"
)

// A survey is what holds for all the rows of one kernel. It lets the code leave
// out the steps that no row takes, and find many cells from one address.
type survey struct {
	longest  int32 // of the counts of lanes
	someSet  int32 // the bits that are set in some count,
	everySet int32 // and in every count

	// Each stream keeps its distance from a lead, which is an earlier stream or
	// itself. If the lead is vm.None, the stream's offset never changes.
	leads []int32
	first []int32 // the offsets of the first row; nil if the rows are not known
}

// anyRows is the survey of a kernel whose rows are not known.
var anyRows = survey{longest: math.MaxInt32, someSet: math.MaxInt32}

// A parting is a lead, and how far some of its followers have moved without it.
type parting struct {
	lead  int32
	moved int64
}

// surveyRows returns a survey for each kernel.
func surveyRows(kernels []vm.Kernel, schedules [][]int32) []survey {
	surveys, newLeads := make([]survey, len(kernels)), make(map[parting]int32)
	for i := range surveys {
		surveys[i] = anyRows
	}
	for _, rows := range schedules {
		for rows[0] != vm.End {
			end := 2 + len(kernels[rows[0]].Streams)
			surveys[rows[0]].note(rows[1], rows[2:end], newLeads)
			rows = rows[end:]
		}
	}
	return surveys
}

// note takes in one row. The map is scratch memory.
func (s *survey) note(count int32, offsets []int32, newLeads map[parting]int32) {
	if s.first == nil {
		*s = survey{count, count, count, slices.Repeat([]int32{vm.None}, len(offsets)), offsets}
		return
	}
	s.longest, s.someSet, s.everySet = max(s.longest, count), s.someSet|count, s.everySet&count
	moved := func(stream int32) int64 {
		if stream == vm.None {
			return 0
		}
		return int64(offsets[stream]) - int64(s.first[stream])
	}
	for i, lead := range s.leads {
		if p := (parting{lead, moved(int32(i))}); p.moved != moved(lead) {
			if _, ok := newLeads[p]; !ok {
				newLeads[p] = int32(i)
			}
			s.leads[i] = newLeads[p]
		}
	}
	clear(newLeads)
}

// maxDistance keeps the bytes between a stream and its lead well inside a displacement.
const maxDistance = 1 << 25

// follows returns the lead of a stream, and what to add to the lead's offset to
// get the stream's. The offset of vm.None is 0.
func (s *survey) follows(stream int32) (lead, distance int32) {
	if s.first == nil {
		return stream, 0
	}
	far := int64(s.first[stream])
	if lead = s.leads[stream]; lead != vm.None {
		far -= int64(s.first[lead])
	}
	if far <= -maxDistance || far >= maxDistance {
		return stream, 0
	}
	return lead, int32(far)
}
