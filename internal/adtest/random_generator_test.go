package adtest

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ad/ad"
)

// A genome is the bytes that decide a program. Each gene decides one construct,
// and the first the inputs and results. So a fuzzer's change to a byte is a local
// change to the program, and dropping a gene drops a construct.
const (
	geneSize = 24
	maxGenes = 12
	// maxElements bounds the shapes that are drawn.
	maxElements = 240
)

// genomeOf returns the genome that a seed stands for.
func genomeOf(seed uint64) []byte {
	r := rand.New(rand.NewPCG(seed, 0))
	genome := tabulate(maxGenes*geneSize, func(int) byte { return byte(r.Uint32()) })
	if familyOf(genome).miniature {
		return genome[:(2+r.IntN(4))*geneSize]
	}
	return genome[:(2+r.IntN(maxGenes-1))*geneSize]
}

// A permit is a set of things that code may do.
type permit uint

const (
	mayCall      permit = 1 << iota // use primitives other than + − × ÷ √
	mayTensor                       // use tensors
	mayCompare                      // read values, or compare variables however often, which a body may not
	mayData                         // read Data and Indices
	mayOpaque                       // use an operation that has no second derivative
	mayScalar                       // use what exists for variables but not for tensors
	mayNest                         // hold further constructs
	mayIntegrate                    // solve an ODE, which inside another can take minutes to check

	anything permit = 1<<iota - 1
)

// A family is a kind of program.
type family struct {
	share     int // of 256 programs
	permit    permit
	extents   []int // those that it draws
	miniature bool  // it is short, and has no long loops
	stray     int   // about one operand in so many is not the latest value that suits
}

// arithmetic permits the programs for which strict order promises the tape's bits.
const arithmetic = mayScalar

var anyExtent = []int{1, 2, 0, 1, 2, 0, 1, 2, 3, 3, 4, 5, 8, 9, 17, 33}

// Most programs are miniatures: they are quick to check, and their few cells
// meet in many ways. The first family is chains in which an operation often has
// the same cell for all its operands.
var families = []family{
	{164, anything &^ mayNest, []int{1}, true, 6},
	{72, anything, []int{1, 1, 2, 1, 0, 2, 2, 0}, true, 1},
	{14, anything, anyExtent, false, 1},
	{3, anything &^ mayTensor, anyExtent, false, 1},
	{3, arithmetic, anyExtent, false, 1},
}

func familyOf(genome []byte) family {
	i := 0
	for b := int(genome[0]); b >= families[i].share; i++ {
		b -= families[i].share
	}
	return families[i]
}

// A construct adds steps to a program, and returns the value that they make.
type construct struct {
	name   string
	weight int // how often it is drawn
	needs  permit
	add    func(g *generator) value
}

var constructs []construct

func init() {
	constructs = slices.Concat(scalarConstructs, viewConstructs, tensorConstructs, streamConstructs, nestConstructs, regionConstructs, solverConstructs, dataConstructs)
}

// A generator makes a program.
type generator struct {
	*program
	gene  []byte     // what is left of the present gene
	more  *rand.Rand // for when that runs out, and for long lists
	may   permit
	scope []value // what the next step can use
	steps []step  // of the innermost function
	depth int     // of that function
}

func generate(genome []byte) *program {
	if len(genome) == 0 {
		genome = []byte{0}
	}
	genes := slices.Collect(slices.Chunk(genome, geneSize))
	g := &generator{program: &program{used: map[string]bool{}, family: familyOf(genome)}}
	g.read(genes[0][1:])
	if g.inputs = g.extent(1); !g.miniature {
		g.inputs = pick(g, 1, 2, 3, 4, 5, 8, 13, 24, 45)
	}
	g.may = g.permit
	g.ofTensor, g.variant, g.seed = g.can(mayTensor) && !g.oneIn(4), g.intn(256), g.more.Uint64()
	ending := g.gene
	x := g.declare(g.inputs)
	g.note("%v = the inputs %v, as a tensor: %t", x, x.shape, g.ofTensor)
	for _, gene := range genes[1:min(len(genes), maxGenes)] {
		g.read(gene)
		g.construct()
	}
	g.read(ending)
	g.main = function{params: []value{x}, result: g.results(g.oneIn(3), 0)}
	g.main.steps = g.steps
	return g.program
}

func (g *generator) read(gene []byte) {
	h := fnv.New64()
	h.Write(gene)
	g.gene, g.more = gene, rand.New(rand.NewPCG(h.Sum64(), 1))
}

// intn draws a number in [0, n).
func (g *generator) intn(n int) int {
	if len(g.gene) == 0 || n > 256 {
		return g.more.IntN(n)
	}
	b := g.gene[0]
	g.gene = g.gene[1:]
	return int(b) % n
}

func (g *generator) oneIn(n int) bool       { return g.intn(n) == n-1 }
func (g *generator) can(needs permit) bool  { return g.may&needs == needs }
func pick[T any](g *generator, from ...T) T { return from[g.intn(len(from))] }

// without withdraws permits until the function that it returns is called.
func (g *generator) without(p permit) (restore func()) {
	may := g.may
	g.may &^= p
	return func() { g.may = may }
}

// extent draws an extent of at least least.
func (g *generator) extent(least int) int { return max(least, pick(g, g.extents...)) }

// length draws the number of iterations of a loop.
func (g *generator) length() int {
	if g.miniature || g.depth > 0 || g.oneIn(3) {
		return g.extent(0)
	}
	return 3 + g.intn(pick(g, 20, 70, 200))
}

// shape draws a shape with a rank in [least, most].
func (g *generator) shape(least, most int) []int {
	room := maxElements >> (2 * g.depth)
	return tabulate(least+g.intn(most-least+1), func(int) int {
		n := min(g.extent(0), room)
		room /= max(n, 1)
		return n
	})
}

// indices draws n indices in [0, bound): scattered, in cycles, in runs or all alike.
func (g *generator) indices(n, bound int) []int {
	kind, start := g.intn(4), g.intn(max(bound, 1))
	return tabulate(n, func(i int) int { return []int{g.more.IntN(bound), (start + i) % bound, i * bound / n, start}[kind] })
}

// numbers returns n numbers in one of several styles. Zeros are common, and so
// are numbers of a few bits, which make exact ties.
func numbers(r *rand.Rand, n int) []float64 {
	style := r.IntN(8)
	return tabulate(n, func(int) float64 {
		switch v := 3*r.Float64() - 1.5; {
		case style == 0 && r.IntN(4) > 0, style <= 2 && r.IntN(3) == 0:
			return 0
		case style == 3:
			return math.Round(4*v) / 4
		default:
			return v
		}
	})
}

// construct adds a construct that is permitted.
func (g *generator) construct() {
	var urn []*construct
	for i, c := range constructs {
		if g.can(c.needs) {
			urn = append(urn, slices.Repeat([]*construct{&constructs[i]}, c.weight)...)
		}
	}
	c := pick(g, urn...)
	g.used[c.name] = true
	c.add(g)
}

// note adds a line to the listing.
func (g *generator) note(format string, args ...any) {
	g.listing = append(g.listing, strings.Repeat("\t", g.depth)+fmt.Sprintf(format, args...))
}

func (g *generator) declare(shape ...int) value {
	v := value{g.slots, shape}
	g.slots++
	g.scope = append(g.scope, v)
	return v
}

// step adds a step, which the text describes. The model runs it as scalars. So
// does the library if tensor is nil, and now and then anyway.
func (g *generator) step(shape []int, text string, scalars func(*frame) []num, tensor func(*frame) ad.Tensor) value {
	if tensor != nil && (!g.can(mayTensor) || g.more.IntN(12) == 0) {
		tensor, text = nil, text+", unrolled"
	}
	v := g.declare(shape...)
	g.note("%v %v = %s", v, shape, text)
	g.steps = append(g.steps, step{v, scalars, tensor})
	return v
}

// late draws one of the values that suit, most often the latest.
func (g *generator) late(suits func(value) bool) (a value, ok bool) {
	from := slices.DeleteFunc(slices.Clone(g.scope), func(a value) bool { return !suits(a) })
	if len(from) == 0 {
		return a, false
	} else if !g.oneIn(g.stray) {
		return from[len(from)-1], true
	}
	return from[max(g.intn(len(from)), g.intn(len(from)))], true
}

// earlier draws a value that has elements, as the inputs do.
func (g *generator) earlier() value {
	a, _ := g.late(func(a value) bool { return a.len() > 0 })
	return a
}

// operand returns a value of the given shape, made from the elements of an
// earlier one. It is often one that is in use already.
func (g *generator) operand(shape ...int) value {
	if a, ok := g.late(func(a value) bool { return slices.Equal(a.shape, shape) }); ok && !g.oneIn(g.stray+1) {
		return a
	}
	return g.shaped(g.earlier(), shape)
}

func (g *generator) shaped(a value, shape []int) value {
	switch n := product(shape); {
	case a.len() < n || g.oneIn(5):
		a = g.gather(g.reshape(a, a.len()), g.indices(n, a.len()))
	case a.len() > n:
		from := g.intn(a.len() - n + 1)
		a = g.slice(g.reshape(a, a.len()), from, from+n)
	}
	return g.reshape(a, shape...)
}

// any returns an earlier value with a rank in [least, most], or makes one.
func (g *generator) any(least, most int) value {
	if a := g.earlier(); len(a.shape) >= least && len(a.shape) <= most && a.len() <= maxElements>>(2*g.depth) && !g.oneIn(g.stray+2) {
		return a
	}
	return g.operand(g.shape(least, most)...)
}

// function makes an inner function, which may capture what is in scope.
func (g *generator) function(denied permit, several bool, params ...[]int) function {
	if g.depth > 0 {
		denied |= mayNest
	}
	defer g.without(denied)()
	outer, scope := g.steps, len(g.scope)
	g.steps = nil
	g.depth++
	f := function{params: mapped(params, func(shape []int) value { return g.declare(shape...) })}
	g.note("func of %v %v", f.params, params)
	for range 1 + g.intn(2) {
		g.construct()
	}
	f.result = g.results(several, scope)
	f.steps, g.steps, g.scope = g.steps, outer, g.scope[:scope]
	g.depth--
	return f
}

// results ends a function with several results, or one. They come from the last
// value and a few of the others that it made, which start at g.scope[from].
func (g *generator) results(several bool, from int) value {
	parts, made := []value{g.scope[len(g.scope)-1]}, g.scope[from:]
	for range g.intn(1 + min(len(made)/2, 6)) {
		parts = append(parts, pick(g, made...))
	}
	if several && len(parts) == 1 && parts[0].len() <= 64 {
		return parts[0]
	}
	parts = mapped(parts, func(a value) value {
		if several && a.len() <= 24 {
			return g.reshape(a, a.len())
		}
		return g.total(a)
	})
	if several {
		return g.concat(0, mapped(parts, func(a value) value { return g.reshape(a, a.len()) })...)
	}
	y := g.addAll(parts...)
	if g.oneIn(3) { // so that the adjoints are not all constants
		y = g.elementwise(g.expression(1, 1, mayScalar), y)
	}
	return y
}

// total returns the sum of the elements of a, perhaps with weights.
func (g *generator) total(a value) value {
	if g.oneIn(3) {
		a = g.elementwise(times, a, g.constant(a.shape...))
	}
	return g.reduce(reduction{"Sum", chain, ad.Tensor.Sum}, a)
}
