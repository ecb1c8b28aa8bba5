package loop

// A Product multiplies each matrix of a batch by that of another. It reads X
// and Y and writes Result, each from the start of its span.
type Product struct {
	Spans
	// The matrices of Result are dense. If its stride along the batch is 0, it
	// gets the sum of the products.
	X, Y, Result Layout
}

// A Layout gives the cells of a batch of matrices. Its axes are the batch, the
// rows and the columns.
type Layout struct {
	Dims, Strides [3]int
	// Masks is set for an adjoint, whose zeros give zero even times Inf or NaN.
	Masks bool
}

// Matrices are a batch of matrices in a buffer.
type Matrices struct {
	Buf    BufferID
	Offset int
	Layout
}

// NewProduct returns the statement that sets result to x·y. None may be empty.
func NewProduct(result, x, y Matrices) *Product {
	return &Product{Spans{[]Access{x.span(), y.span()}, []Access{result.span()}}, x.Layout, y.Layout, result.Layout}
}

func (l Layout) at(a Access) Matrices { return Matrices{a.Buf, int(a.Lo), l} }

func (m Matrices) span() Access {
	last := 0
	for axis, d := range m.Dims {
		last += (d - 1) * m.Strides[axis]
	}
	return Access{m.Buf, Run(int32(m.Offset), int32(last+1))}
}

func (m Matrices) cell(item, row, column int) int32 {
	return int32(m.Offset + item*m.Strides[0] + row*m.Strides[1] + column*m.Strides[2])
}

func (m Matrices) transposed() Matrices {
	m.Dims[1], m.Dims[2], m.Strides[1], m.Strides[2] = m.Dims[2], m.Dims[1], m.Strides[2], m.Strides[1]
	return m
}

func (m Matrices) narrowed(axis, start, length int) Matrices {
	m.Offset += start * m.Strides[axis]
	m.Dims[axis] = length
	return m
}

func (s *Product) on(cells Spans) Opaque { return &Product{cells, s.X, s.Y, s.Result} }

func (s *Product) reverse(p *Program, adjoints Spans) {
	adjoint := s.Result.at(adjoints.Writes[0])
	adjoint.Masks = true
	p.addProduct(s.X.at(adjoints.Reads[0]), adjoint, s.Y.at(s.Reads[1]).transposed())
	p.addProduct(s.Y.at(adjoints.Reads[1]), s.X.at(s.Reads[0]).transposed(), adjoint)
}

// addProduct appends statements that add x·y to dst, which may have any layout,
// unless it has NoBuffer.
func (p *Program) addProduct(dst, x, y Matrices) {
	if dst.Buf == NoBuffer {
		return
	}
	rows, columns := dst.Dims[1], dst.Dims[2]
	sum := Matrices{Layout: Layout{Dims: dst.Dims, Strides: [3]int{rows * columns, columns, 1}}}
	if dst.Strides[0] == 0 {
		dst.Dims[0], sum.Strides[0] = 1, 0
	}
	sum.Buf = p.NewTemp(dst.Dims[0] * rows * columns)
	p.Append(NewProduct(sum, x, y))
	counts, accesses := Grid(dst.Dims[:], View{sum.Buf, 0, sum.Strides[:]}, View{dst.Buf, dst.Offset, dst.Strides[:]})
	b := p.NewBuilder(Vector, counts)
	b.Write(accesses[1], AddTo, b.Load(accesses[0]))
	p.Append(b.Finish())
}
