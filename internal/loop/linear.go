package loop

import (
	"slices"
)

// A Linear is a program in which the output Product is linear in the input
// Seed: it multiplies by a matrix of derivatives.
type Linear struct {
	*Program
	Seed, Product BufferID
}

// Pullback returns the product with the transposed Jacobian of the first n cells
// of out by in. Loops that depend on the seed do nothing else. The buffers of p
// keep their numbers.
func Pullback(p *Program, in, out BufferID, n int) Linear {
	d := NewAdjoint(p)
	l := Linear{Program: d.Program, Product: d.Want(in, Buffer{Name: "product", Role: Output})}
	seed := Buffer{Name: "seed", Role: Input, Len: n}
	if n == p.Buffers[out].Len && !p.Reads(out) {
		l.Seed = d.Seed(out, seed)
	} else {
		l.Seed = d.NewBuffer(seed)
		d.Move(d.Seed(out, Buffer{}), 0, AddTo, l.Seed, 0, n)
	}
	d.Sweep()
	d.prune()
	return l
}

// Transposed returns the product with the transposed matrix. A linear map is its
// own derivative, so the old seed may as well be zero, and nothing reads the old product.
func (l Linear) Transposed() Linear {
	p := l.Clone()
	p.Buffers[l.Seed].Role, p.Buffers[l.Product].Role = Temp, Temp
	return Pullback(p, l.Seed, l.Product, p.Buffers[l.Product].Len)
}

// Beside returns the program for the products with a matrix and with its transpose,
// given that l is the result of pullback.Transposed. Its seed is that of l and then
// that of the pullback, and so is its product.
func (l Linear) Beside(pullback Linear) Linear {
	both, src := Linear{l.Clone(), l.Seed, l.Product}, pullback.Clone()
	bound := make(map[BufferID]Binding)
	for id, b := range src.Buffers {
		if b.Role == Input || b.Role == Constant {
			bound[BufferID(id)] = Binding{Buf: BufferID(id)}
		} else {
			src.Buffers[id].Role = Temp
		}
	}
	for from, to := range map[BufferID]BufferID{pullback.Seed: l.Seed, pullback.Product: l.Product} {
		bound[from] = Binding{Buf: to, Offset: int32(both.Buffers[to].Len)}
		both.Buffers[to].Len += src.Buffers[from].Len
	}
	both.Embed(src, 1, bound)
	return both
}

// Batched returns the program for a number of seeds, which lie one after another
// as their products do. What does not depend on the seed is computed once.
func (l Linear) Batched(runs int) Linear {
	if runs == 1 {
		return l
	}
	batch, bound := Linear{l.emptied(), l.Seed, l.Product}, l.stepped()
	for id, varies := range l.varying(bound) {
		if !varies {
			bound[BufferID(id)] = Binding{Buf: BufferID(id)}
		}
	}
	batch.Buffers[l.Seed].Len *= runs
	batch.Buffers[l.Product].Len *= runs
	batch.Embed(l.Program, runs, bound)
	return batch
}

func (l Linear) stepped() map[BufferID]Binding {
	return map[BufferID]Binding{
		l.Seed:    {Buf: l.Seed, Step: int32(l.Buffers[l.Seed].Len)},
		l.Product: {Buf: l.Product, Step: int32(l.Buffers[l.Product].Len)},
	}
}

// RunBytes estimates the memory that each seed of a batch takes.
func (l Linear) RunBytes() (bytes int64) {
	varies := l.varying(l.stepped())
	counted := slices.Clone(varies)
	for _, s := range l.Stmts {
		if !touches(s, varies) {
			continue
		}
		for a := range Accesses(s) {
			bytes += 4 * int64(len(a.Offsets)+len(a.Cells))
			if counted[a.Buf] {
				counted[a.Buf], bytes = false, bytes+8*int64(l.Buffers[a.Buf].Len)
			}
		}
	}
	return max(bytes, 8*int64(l.Buffers[l.Seed].Len+l.Buffers[l.Product].Len), 1)
}
