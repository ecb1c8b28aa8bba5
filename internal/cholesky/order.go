package cholesky

import (
	"cmp"
	"math"
	"slices"
)

// order returns the variables in an order of elimination that keeps the factor
// sparse, by the approximate minimum degree method of Amestoy, Davis and Duff.
func order(g Graph) []int32 {
	e, dense := newElimination(g)
	for e.remaining > 0 {
		e.eliminate(e.queue.pop())
	}
	return append(e.order, dense...)
}

// An elimination is the graph of what is left of a matrix during factorisation.
//
// Eliminating a variable joins all its neighbours to each other. That clique is
// kept as a list of members, under the number of the variable, so the graph never
// grows. Variables with the same neighbours merge, and one stands for them all.
type elimination struct {
	neighbours Graph     // of each variable, but for those in a clique with it
	cliques    [][]int32 // of each variable
	weight     []int32   // how many variables each stands for; 0 once merged or eliminated
	next, last []int32   // link the variables that each stands for
	degree     []int32   // an upper bound on the weight of each variable's neighbours

	members [][]int32 // of each clique; nil once a larger one holds them all
	size    []int32   // the weight of each clique's members
	outside []int32   // the part of that which is not in the newest clique

	queue     queue
	remaining int32 // the weight of all variables
	order     []int32

	inNewest, seen *marker
	hashes         []uint32 // of each variable's neighbours and cliques
}

// newElimination also returns the variables that it leaves out, because they have
// so many neighbours that they would go last anyway, and slow every step.
func newElimination(g Graph) (e *elimination, dense []int32) {
	n := len(g)
	ints := func() []int32 { return make([]int32, n) }
	e = &elimination{
		neighbours: g.clone(), cliques: make([][]int32, n), weight: ints(), next: ints(), last: ints(), degree: ints(),
		members: make([][]int32, n), size: ints(), outside: ints(),
		queue: newQueue(n), inNewest: newMarker(n), seen: newMarker(n), hashes: make([]uint32, n),
	}
	for i := range int32(n) {
		if float64(len(g[i])) > 16+10*math.Sqrt(float64(n)) {
			dense = append(dense, i)
			continue
		}
		e.weight[i], e.next[i], e.last[i] = 1, none, i
		e.remaining++
	}
	for i := range int32(n) {
		if e.weight[i] > 0 {
			for _, j := range g[i] {
				e.degree[i] += e.weight[j]
			}
			e.queue.push(i, e.degree[i])
		}
	}
	return e, dense
}

func (e *elimination) eliminate(pivot int32) {
	e.emit(pivot)
	clique := e.formClique(pivot)
	e.measureOverlaps(clique)
	for _, i := range clique {
		e.queue.remove(i, e.degree[i])
		beyond := e.prune(i)
		if beyond == 0 {
			e.emit(i) // all its neighbours are joined already, so it causes no fill
			continue
		}
		e.cliques[i] = append(e.cliques[i], pivot)
		e.degree[i] = min(e.degree[i], beyond)
	}
	e.mergeTwins(clique)

	clique = slices.DeleteFunc(clique, func(i int32) bool { return e.weight[i] == 0 })
	e.members[pivot] = clique
	for _, i := range clique {
		e.size[pivot] += e.weight[i]
	}
	for _, i := range clique {
		e.degree[i] = min(e.degree[i]+e.size[pivot], e.remaining) - e.weight[i]
		e.queue.push(i, e.degree[i])
	}
}

// emit appends to the order the variables that i stands for.
func (e *elimination) emit(i int32) {
	e.remaining -= e.weight[i]
	e.weight[i] = 0
	for ; i != none; i = e.next[i] {
		e.order = append(e.order, i)
	}
}

// formClique returns all the neighbours of the pivot, and drops its cliques.
func (e *elimination) formClique(pivot int32) (clique []int32) {
	e.inNewest.clear()
	gather := func(list []int32) {
		for _, i := range list {
			if e.weight[i] > 0 && e.inNewest.add(i) {
				clique = append(clique, i)
			}
		}
	}
	gather(e.neighbours[pivot])
	for _, c := range e.cliques[pivot] {
		gather(e.members[c])
		e.members[c] = nil
	}
	return clique
}

// measureOverlaps sets outside for each clique that meets the newest.
func (e *elimination) measureOverlaps(newest []int32) {
	e.seen.clear()
	for _, i := range newest {
		for _, c := range e.cliques[i] {
			if e.seen.add(c) {
				e.outside[c] = e.size[c]
			}
			e.outside[c] -= e.weight[i]
		}
	}
}

// prune removes from the lists of i what the newest clique makes redundant, and
// hashes the rest. It returns a bound on the weight of its neighbours beyond that clique.
func (e *elimination) prune(i int32) int32 {
	beyond, hash := 0, uint32(0)
	cliques, neighbours := e.cliques[i][:0], e.neighbours[i][:0]
	for _, c := range e.cliques[i] {
		if e.outside[c] == 0 {
			e.members[c] = nil
		}
		if e.members[c] != nil {
			cliques, beyond, hash = append(cliques, c), beyond+int(e.outside[c]), hash+uint32(c*c+c)
		}
	}
	for _, j := range e.neighbours[i] {
		if e.weight[j] > 0 && !e.inNewest.has(j) {
			neighbours, beyond, hash = append(neighbours, j), beyond+int(e.weight[j]), hash+uint32(j*j+j)
		}
	}
	e.cliques[i], e.neighbours[i], e.hashes[i] = cliques, neighbours, hash
	return int32(min(beyond, len(e.weight)))
}

// mergeTwins merges the variables of a clique that have the same neighbours.
func (e *elimination) mergeTwins(clique []int32) {
	slices.SortFunc(clique, func(i, j int32) int { return cmp.Or(cmp.Compare(e.hashes[i], e.hashes[j]), int(i-j)) })
	for k, i := range clique {
		for _, j := range clique[k+1:] {
			if e.weight[i] == 0 || e.hashes[j] != e.hashes[i] {
				break
			}
			if e.weight[j] > 0 && e.same(e.cliques[i], e.cliques[j]) && e.same(e.neighbours[i], e.neighbours[j]) {
				e.weight[i], e.weight[j] = e.weight[i]+e.weight[j], 0
				e.next[e.last[i]], e.last[i] = j, e.last[j]
			}
		}
	}
}

// same reports whether two lists hold the same set.
func (e *elimination) same(a, b []int32) bool {
	if len(a) != len(b) {
		return false
	}
	e.seen.clear()
	for _, i := range a {
		e.seen.add(i)
	}
	return !slices.ContainsFunc(b, func(i int32) bool { return !e.seen.has(i) })
}

// A queue holds variables in a doubly linked list for each degree.
type queue struct {
	first          []int32 // for each degree
	next, previous []int32
	least          int32 // no list before this has a variable
}

func newQueue(n int) queue {
	return queue{first: slices.Repeat([]int32{none}, n), next: make([]int32, n), previous: make([]int32, n)}
}

func (q *queue) push(i, degree int32) {
	q.next[i], q.previous[i] = q.first[degree], none
	if q.next[i] != none {
		q.previous[q.next[i]] = i
	}
	q.first[degree], q.least = i, min(q.least, degree)
}

func (q *queue) remove(i, degree int32) {
	if q.previous[i] == none {
		q.first[degree] = q.next[i]
	} else {
		q.next[q.previous[i]] = q.next[i]
	}
	if q.next[i] != none {
		q.previous[q.next[i]] = q.previous[i]
	}
}

// pop removes a variable of the least degree.
func (q *queue) pop() int32 {
	for q.first[q.least] == none {
		q.least++
	}
	i := q.first[q.least]
	q.remove(i, q.least)
	return i
}
