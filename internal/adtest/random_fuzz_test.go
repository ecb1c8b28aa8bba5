package adtest

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

// Run it with -fuzzminimizetime 0, or nearly all the time goes on shortening the
// inputs that reach new code. A failure is shrunk by report.
func FuzzPrograms(f *testing.F) {
	first := 0
	for i, family := range families {
		f.Add(slices.Concat([]byte{byte(first)}, genomeOf(uint64(i))[1:]))
		first += family.share
	}
	judge := verdictOn
	if flag.Lookup("test.fuzzworker").Value.String() == "true" {
		judge = new(patientJudge).verdictOn
	}
	f.Fuzz(func(t *testing.T, genome []byte) {
		if verdict := judge(genome); verdict != "" {
			t.Fatal(verdict)
		}
	})
}

// verdictOn describes how the program of a genome fails. It is empty if that does not.
func verdictOn(genome []byte) string {
	if _, failed := check(generate(genome)); failed != nil {
		return report(genome, failed)
	}
	return ""
}

// The fuzzing engine takes ten seconds on one input for a hang, but about one program
// in ten thousand needs longer. A patientJudge lets such a check finish. It passes
// over the inputs that come meanwhile, since checks cannot run side by side.
type patientJudge struct {
	genome  []byte // of the check that is running
	began   time.Time
	verdict chan string // nil if none is
}

func (j *patientJudge) verdictOn(genome []byte) string {
	const turn, hang = 8 * time.Second, 10 * time.Minute
	late := j.verdict != nil
	if !late {
		*j = patientJudge{slices.Clone(genome), time.Now(), make(chan string, 1)}
		go func() { j.verdict <- verdictOn(j.genome) }()
	}
	var verdict string
	select {
	case verdict = <-j.verdict:
		j.verdict = nil
	case <-time.After(turn):
		if time.Since(j.began) > hang {
			verdict = fmt.Sprintf("no verdict after %v on\n%v", hang, generate(j.genome))
		}
	}
	if late && verdict != "" {
		return fmt.Sprintf("the input to blame is an earlier one, []byte(%q): %s", j.genome, verdict)
	}
	return verdict
}
