package sparse

import "iter"

// A Table numbers the entries of a matrix in the order in which they are added,
// which may be any. An entry's number is its slot.
type Table struct {
	rows  []tableRow
	slots []tableSlot
	long  map[[2]int32]int32 // the slots of the rows that are too long to search
}

// A tableRow is a linked list of slots.
type tableRow struct{ first, last, len int32 }

type tableSlot struct{ column, next int32 }

const maxSearched = 24

// NewTable returns a table with so many empty rows.
func NewTable(rows int) *Table {
	return &Table{rows: make([]tableRow, rows), long: make(map[[2]int32]int32)}
}

// Len returns the number of slots.
func (t *Table) Len() int { return len(t.slots) }

// Row yields the column and the slot of each entry of a row, the oldest first.
func (t *Table) Row(i int32) iter.Seq2[int32, int32] {
	return func(yield func(column, slot int32) bool) {
		row := t.rows[i]
		for at, left := row.first, row.len; left > 0 && yield(t.slots[at].column, at); left-- {
			at = t.slots[at].next
		}
	}
}

// Find returns the slot of an entry, and whether it has one.
func (t *Table) Find(i, j int32) (slot int32, ok bool) {
	if t.rows[i].len > maxSearched {
		slot, ok = t.long[[2]int32{i, j}]
		return slot, ok
	}
	for column, slot := range t.Row(i) {
		if column == j {
			return slot, true
		}
	}
	return 0, false
}

// Add returns the slot of an entry, which is the next unless it has one.
func (t *Table) Add(i, j int32) int32 {
	slot, ok := t.Find(i, j)
	if ok {
		return slot
	}
	slot, row := int32(len(t.slots)), &t.rows[i]
	t.slots = append(t.slots, tableSlot{column: j})
	if row.len == 0 {
		row.first = slot
	} else {
		t.slots[row.last].next = slot
	}
	row.last = slot
	row.len++
	if row.len == maxSearched+1 {
		for column, slot := range t.Row(i) {
			t.long[[2]int32{i, column}] = slot
		}
	} else if row.len > maxSearched {
		t.long[[2]int32{i, j}] = slot
	}
	return slot
}

// Forget empties a row. Its slots are not given out again.
func (t *Table) Forget(i int32) {
	if t.rows[i].len > maxSearched {
		for column := range t.Row(i) {
			delete(t.long, [2]int32{i, column})
		}
	}
	t.rows[i] = tableRow{}
}
