package sparse

// Batches is a scheme whose directions are taken several at a time. The seeds of
// a batch lie one after another, as do its products. It is immutable.
type Batches struct {
	Scheme
	Width               int // the directions in a batch, though the last may have fewer
	Count               int
	SeedLen, ProductLen int // for one direction

	ones    *Pattern // by direction, where it is 1
	entries *Pattern // by batch, the entries that its products hold,
	from    []int32  // and where they hold each
}

// InBatches divides the directions evenly between as few batches as can hold
// them, given the most that one can hold.
func (s Scheme) InBatches(most int) *Batches {
	b := &Batches{Scheme: s, Width: 1, SeedLen: s.Cols, ProductLen: s.Rows}
	if s.ByRows {
		b.SeedLen, b.ProductLen = s.Rows, s.Cols
	} else if s.Bordered {
		b.SeedLen, b.ProductLen = s.Cols+s.Rows, s.Rows+s.Cols
	}
	if s.Len() == 0 {
		return b
	}
	b.Count = (s.Directions + most - 1) / most
	if b.Width = (s.Directions + b.Count - 1) / b.Count; s.Pattern == nil {
		return b
	}
	batches, width := make([]int32, s.Len()), int32(b.Width)
	for k, d := range s.directions {
		batches[k] = d / width
	}
	b.ones, b.entries, b.from = grouped(s.colours, s.Directions+1), grouped(batches, b.Count), batches
	for k, entry := range b.entries.Index {
		b.from[k] = s.directions[entry]%width*int32(b.ProductLen) + s.places[entry]
	}
	b.colours, b.directions, b.places = nil, nil, nil
	return b
}

// Direct returns the one batch of code that needs no directions, because it
// computes the entries themselves. It leaves entry k at from[k].
func Direct(p *Pattern, from []int32) *Batches {
	return &Batches{Scheme: Scheme{Rows: p.Rows(), Cols: p.Cols, Pattern: p}, Count: 1, from: from}
}

// IsDirect reports whether b was made by [Direct].
func (b *Batches) IsDirect() bool { return b.Count > 0 && b.Directions == 0 }

// Size returns the number of directions in a batch.
func (b *Batches) Size(batch int) int { return min(b.Width, b.Directions-batch*b.Width) }

// Mark sets the seeds of a batch to the given value where its directions are 1.
func (b *Batches) Mark(seeds []float64, batch int, value float64) {
	for k := range b.Size(batch) {
		seed, d := seeds[k*b.SeedLen:], batch*b.Width+k
		if b.Pattern == nil {
			seed[d] = value
			continue
		}
		for _, j := range b.ones.Row(d) {
			seed[j] = value
		}
	}
}

// Recover stores in matrix the entries that the products of a batch hold.
func (b *Batches) Recover(matrix []float64, batch int, products []float64) {
	switch first, size := batch*b.Width, b.Size(batch); {
	case b.Pattern != nil && b.Count == 1:
		matrix = matrix[:len(b.from)]
		for entry, from := range b.from {
			matrix[entry] = products[from]
		}
	case b.Pattern != nil:
		from := b.from[b.entries.Start[batch]:]
		for k, entry := range b.entries.Row(batch) {
			matrix[entry] = products[from[k]]
		}
	case b.ByRows:
		copy(matrix[first*b.Cols:], products[:size*b.Cols])
	default:
		for i := range b.Rows {
			row := matrix[i*b.Cols+first:][:size]
			for k := range row {
				row[k] = products[k*b.Rows+i]
			}
		}
	}
}
