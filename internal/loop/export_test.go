package loop

// RunPass runs a pass of the table, and returns the stage that it leaves p in.
// It does nothing if the table has no such pass.
func RunPass(p *Program, name string) Stage {
	for _, pass := range passes {
		if pass.name == name {
			p.apply(pass)
			return pass.leaves
		}
	}
	return Pure
}

// CheckOrder is checkOrder for the table with two passes exchanged.
func CheckOrder(a, b string) error {
	table := append([]pass{}, passes...)
	i, j := position(table, a), position(table, b)
	table[i], table[j] = table[j], table[i]
	return checkOrder(table)
}
