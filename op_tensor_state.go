package ad

import (
	"fmt"
	"math"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/prims"
)

// A statefulRule is a rule with a State. It runs as a plain rule whose result is a
// vector: the user's result, then the state. So tapes, programs and nests keep the
// state as they keep any result, and know nothing of it.
type statefulRule struct {
	TensorRule

	mu     sync.RWMutex
	shapes map[string]array.Shape // of the user's result, by the key of the operands' shapes
}

func (s *statefulRule) plain() TensorRule {
	rule := TensorRule{Name: s.Name, Shape: s.jointShape, Eval: s.Eval}
	if s.Reverse != nil {
		rule.Reverse = s.reverse
	}
	return rule
}

func (s *statefulRule) jointShape(operands [][]int) ([]int, error) {
	dims, err := s.Shape(operands)
	if err != nil {
		return nil, err
	}
	result, cells := array.NewShape(s.Name, dims...), s.State(operands)
	if cells < 0 {
		return nil, fmt.Errorf("%w: its state has %d numbers", ErrShape, cells)
	}
	return []int{result.Size() + min(cells, math.MaxInt32)}, nil
}

// resultShape returns the shape of the user's result, and once warm allocates nothing.
func (s *statefulRule) resultShape(operands []Tensor) array.Shape {
	var short [64]byte
	key := appendShapes(short[:0], operands)
	s.mu.RLock()
	shape, ok := s.shapes[string(key)]
	s.mu.RUnlock()
	if ok {
		return shape
	}
	dims, err := s.Shape(dimsOf(shapesOf(operands)))
	if err != nil {
		panic(fault.Wrap(s.Name, err))
	}
	shape = array.NewShape(s.Name, dims...)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shapes == nil || len(s.shapes) >= maxResultShapes {
		s.shapes = make(map[string]array.Shape)
	}
	s.shapes[string(key)] = shape
	return shape
}

const maxResultShapes = 2048

func (s *statefulRule) reverse(adjoints []Tensor, adjoint, joint Tensor, operands []Tensor) {
	shape := s.resultShape(operands)
	state := func(t Tensor) Tensor { return t.Slice(shape.Size(), t.Len()) }
	s.Reverse(adjoints, adjoint.view(0, shape), joint.view(0, shape), append(operands, state(joint)))

	// Nothing says how the state depends on the operands, so an adjoint for it must not pass as 0.
	unknown := elementwise(prims.MulZero, state(adjoint), ConstTensor([]float64{math.NaN()}).Reshape()).Sum()
	for i := range adjoints {
		adjoints[i] = adjoints[i].Add(unknown)
	}
}
