package lower

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/tape"
)

func lowered(t *testing.T, text string, to target.Target) (*loop.Program, *Schedule) {
	p := looptest.Parse(text, to)
	s, err := Lower(p, 1<<20)
	require.NoError(t, err)
	return p, s
}

const chain = `
	in x 4
	temp t 4, u 4, w 4
	out y 4
	vector 4: t[i] = sin(x[i*i%4])
	vector 4: u[i] = sin(t[i])
	vector 4: w[i] = sin(u[i])
	vector 2x2: y[2*r+i] = sin(w[2*r+i])`

func TestLoopsShareKernelsAndBuffersShareCells(t *testing.T) {
	p, s := lowered(t, chain, target.Shrunk())
	assert.Equal(t, looptest.Lines(`
		kernel 0: vector
		v0 = lists[o0+i]
		v1 = work[o1+v0]
		v2 = sin v1
		work[o2+i] = v2
		kernel 1: vector
		v0 = work[o0+i]
		v1 = sin v0
		work[o1+i] = v1`), looptest.Lines(s.kernelListing()))
	assert.Equal(t, looptest.Lines(`
		x is work[0:4]
		t is work[8:12]
		u is work[12:16]
		w is work[8:12]
		y is work[4:8]
		kernel 0: lanes 4, offsets [0 0 8]
		kernel 1: lanes 4, offsets [8 12]
		kernel 1: lanes 4, offsets [12 8]
		kernel 1: lanes 2, offsets [8 4]
		kernel 1: lanes 2, offsets [10 6]`), looptest.Lines(s.listing(p)))
}

const scalings = `
	in x 2
	out y 8
	vector 2: y[i] = x[i] * 2
	vector 2: y[i+2] = x[i] * 3
	vector 2: y[i+4] = x[i] * 4
	vector 2: y[i+6] = x[i] * 5`

func TestLoopsThatDifferInLiteralsComeToShareAKernel(t *testing.T) {
	to := target.Shrunk()
	to.MaxSpecialised = 2
	_, s := lowered(t, scalings, to)
	assert.Len(t, s.Kernels[Main], 3)
	assert.Equal(t, []float64{4, 5}, s.Spaces[1])
}

func TestKernelsPastTheLimitAreSetApart(t *testing.T) {
	to := target.Shrunk()
	to.MaxNative, to.Strict = 4, true
	_, s := lowered(t, scalings, to)
	require.Len(t, s.Steps, 2)
	assert.Equal(t, Overflow, s.Steps[1].(*Rows).Set)
	assert.True(t, s.Kernels[Overflow][0].Strict)
}

func TestAWorkspacePastTheLimitIsRefused(t *testing.T) {
	_, err := Lower(looptest.Parse(chain, target.Shrunk()), 127)
	assert.ErrorIs(t, err, tape.ErrFull)
}

func TestStraightCodeHasAStreamForEachCell(t *testing.T) {
	k := Straight(looptest.Parse("out c 4\nvector 1: c[3] = c[2] - c[0]", target.Shrunk()))
	require.NoError(t, verifyKernel(&k))
	assert.Equal(t, []int32{2, 0, 3}, []int32{k.Code[0].Stream, k.Code[1].Stream, k.Code[3].Stream})
}

func TestVerifyFindsWhatABackEndCouldNotTrust(t *testing.T) {
	rows := func(s *Schedule) []int32 { return s.Steps[0].(*Rows).Rows }
	for want, spoil := range map[string]func(s *Schedule){
		"not defined before":    func(s *Schedule) { s.Kernels[Main][1].Code[1].Args[0] = 2 },
		"carry 0 is malformed":  func(s *Schedule) { s.Kernels[Main][1].Carries = make([]vm.Carry, 1) },
		"does not exist":        func(s *Schedule) { rows(s)[0] = 2 },
		"has 0 lanes":           func(s *Schedule) { rows(s)[1] = 0 },
		"outside the lists":     func(s *Schedule) { rows(s)[2] = 1 },
		"0 to 16 are outside":   func(s *Schedule) { s.Ints[1] = 16 },
		"13 to 16 are outside":  func(s *Schedule) { rows(s)[4] = 13 },
		"have no end":           func(s *Schedule) { rows(s)[len(rows(s))-1] = 0 },
		"u shares cells":        func(s *Schedule) { s.Homes[2] = s.Homes[1] },
		"outside the workspace": func(s *Schedule) { s.Homes[2].Offset++ },
		"10 to 17 are outside": func(s *Schedule) {
			s.Steps = append(s.Steps, &Exit{Extents: []Extent{{Home{0, 10}, 2}}, Levels: []Level{{3, []int32{3}}}})
		},
	} {
		p, s := lowered(t, chain, target.Shrunk())
		spoil(s)
		assert.ErrorContains(t, s.Verify(p), want)
	}
}

func TestAListOfCellsIsNotTakenForOneThatItStartsWith(t *testing.T) {
	w, cells := &lowerer{s: new(Schedule), tables: map[tableID]int32{}}, []int32{0, 3, 1, 2}
	w.table(cells[:3])
	at := w.table(cells)
	assert.Equal(t, cells, w.s.Ints[at:])
	assert.Equal(t, at, w.table(cells))
}
