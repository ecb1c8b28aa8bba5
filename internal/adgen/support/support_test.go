package support

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"sort"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

func TestMergeLeavesNoGuard(t *testing.T) {
	program, err := ad.Compile(func(x []ad.Var) ad.Var {
		s := []ad.Var{x[0], x[1]}
		var cells []*ad.Var
		for _, i := range []int{0, 2, 1, 1} {
			adTry(func() { cells = append(cells, &s[i]) })
		}
		adMerge(func() {
			if s[0].Greater(s[1]) {
				s[0], s[1] = s[1], s[0]
			}
		}, cells...)
		adPeek(s[0])
		return adDotData([]float64{1, 10}, s)
	}, []float64{1, 2})
	require.NoError(t, err)
	defer program.Close()
	grad := make([]float64, 2)
	value, err := program.Gradient(grad, []float64{4, 3})
	require.NoError(t, err)
	assert.Equal(t, 43.0, value)
	assert.Equal(t, []float64{10, 1}, grad)
	assert.Zero(t, program.Stats().GuardFailures)
}

func TestUnexported(t *testing.T) {
	assert.Equal(t, "text", string(*adField[[]byte](bytes.NewBufferString("text"), "buf")))
	assert.Panics(t, func() { adField[int](new(bytes.Buffer), "buf") })

	type errorString struct{ s string }
	got, ok := adUnexported[*errorString](errors.New("text"), "errors", "*errors.errorString")
	require.True(t, ok)
	assert.Equal(t, "text", got.s)
	_, ok = adUnexported[*errorString](errors.New("text"), "other/errors", "*errors.errorString")
	assert.False(t, ok)
}

func TestFuncs(t *testing.T) {
	assert.True(t, adSameFunc(math.Sin, math.Sin))
	assert.False(t, adSameFunc(math.Sin, math.Cos))
	assert.Contains(t, adNoTwin(1, "Eval"), "int has no twin of Eval")
	assert.Contains(t, adNoTwin(nil, "Eval"), "nil interface")

	assert.Equal(t, []int{1, 3}, []int{adMin(2, 1, 3), adMax(2, 3, 1)})

	s := sort.IntSlice{3, 1, 2}
	sort.Sort(adSorter(s.Len, func(i, j int) bool { return cmp.Less(s[i], s[j]) }, s.Swap))
	assert.Equal(t, sort.IntSlice{1, 2, 3}, s)
}

func TestComplex(t *testing.T) {
	z, w := 3+4i, 1-2i
	a, b := adLiftComplex(z), adComplex(ad.Const(1), ad.Const(-2))
	assert.Equal(t, -(z*w + z - w), adReadComplex(a.Mul(b).Add(a).Sub(b).Neg()))
	assert.Equal(t, z/w, adPeekComplex(a.Div(b)))
	huge := adLiftComplex(1e300 + 1e300i)
	assert.True(t, huge.Div(huge).Equal(adLiftComplex(1)))
	assert.False(t, a.Equal(b))
}
