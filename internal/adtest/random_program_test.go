package adtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ad/ad"
)

// A program is a random function, which runs in the model and in the library.
type program struct {
	family
	main     function
	inputs   int
	slots    int    // how many values it has
	ofTensor bool   // it takes a tensor, not variables
	variant  int    // chooses how it is compiled
	seed     uint64 // chooses where it is called

	compares bool            // it has guards that can fail
	loops    bool            // it has a Loop or a While
	opaque   bool            // it may lack second derivatives
	replaced []replaceable   // what it reads that is replaced between calls
	used     map[string]bool // the names of the entries of tables in it
	listing  []string
}

func (p *program) String() string {
	return strings.Join(p.listing, "\n") + fmt.Sprintf("\nreturn %v", p.main.result)
}

// A value names the result of a step, or a parameter.
type value struct {
	id    int
	shape []int
}

func (v value) String() string { return fmt.Sprint("v", v.id) }
func (v value) len() int       { return product(v.shape) }

func product(shape []int) int {
	n := 1
	for _, extent := range shape {
		n *= extent
	}
	return n
}

// A step computes a value. The function scalars defines it, and tensor, if there
// is one, computes the same by the library's tensor operations.
type step struct {
	result  value
	scalars func(*frame) []num
	tensor  func(*frame) ad.Tensor
}

// A function is a list of steps.
type function struct {
	params []value
	steps  []step
	result value
}

// A frame holds the values of one run of a program. Each is kept as it was made,
// as elements or as a tensor, and is converted at every use.
type frame struct {
	kind     num // a constant of the model or of the library
	elements [][]num
	tensors  []*ad.Tensor
}

func (p *program) frame(kind num) *frame {
	return &frame{kind, make([][]num, p.slots), make([]*ad.Tensor, p.slots)}
}

// at returns the elements of v, which must not be changed.
func (f *frame) at(v value) []num {
	if t := f.tensors[v.id]; t != nil {
		return ofVars(t.Vars(nil))
	}
	return f.elements[v.id]
}

func (f *frame) tensor(v value) ad.Tensor {
	if t := f.tensors[v.id]; t != nil {
		return *t
	}
	return ad.TensorOf(vars(f.elements[v.id])).Reshape(v.shape...)
}

func (f *frame) setElements(v value, elements []num) {
	if len(elements) != v.len() {
		panic(fmt.Sprintf("%v has %d elements, not the shape %v", v, len(elements), v.shape))
	}
	f.elements[v.id], f.tensors[v.id] = elements, nil
}

func (f *frame) setTensor(v value, t ad.Tensor) {
	if !slices.Equal(t.Shape(), v.shape) {
		panic(fmt.Sprintf("%v has the shape %v, not %v", v, t.Shape(), v.shape))
	}
	f.tensors[v.id] = &t
}

func (f *frame) run(steps []step) {
	for _, s := range steps {
		if s.tensor != nil && f.kind.node == nil {
			f.setTensor(s.result, s.tensor(f))
		} else {
			f.setElements(s.result, s.scalars(f))
		}
	}
}

func (f *frame) callScalars(fn function, args ...[]num) []num {
	for i, param := range fn.params {
		f.setElements(param, args[i])
	}
	f.run(fn.steps)
	return f.at(fn.result)
}

func (f *frame) callTensors(fn function, args ...ad.Tensor) ad.Tensor {
	for i, param := range fn.params {
		f.setTensor(param, args[i])
	}
	f.run(fn.steps)
	return f.tensor(fn.result)
}

func (p *program) outputs() int { return p.main.result.len() }

// tensorFunc is the program as an ad.TensorFunc.
func (p *program) tensorFunc(x ad.Tensor) ad.Tensor { return p.frame(num{}).callTensors(p.main, x) }

// vectorFunc is the program as an ad.VectorFunc.
func (p *program) vectorFunc(y, x []ad.Var) {
	copy(y, vars(p.frame(num{}).callScalars(p.main, ofVars(x))))
}

// scalarFunc is a program with one result as an ad.Func.
func (p *program) scalarFunc(x []ad.Var) ad.Var {
	y := make([]ad.Var, 1)
	p.vectorFunc(y, x)
	return y[0]
}
