// Package target holds every number that steers the compiler, in one value.
//
// The numbers decide only how fast a program is, never what it computes beyond
// rounding. So tests can shrink them, and small programs then take the paths
// that are meant for large ones.
package target

import (
	"math"
	"sync/atomic"

	"github.com/ad/ad/internal/cpu"
)

// A Target says what a compilation is for. Targets can be compared, and equal
// ones give equal code.
type Target struct {
	Workers int  // goroutines that may run one loop
	Strict  bool // scalar code keeps the order and the roundings of its source
	Verify  bool // every stage is checked, and a stage that is wrong panics
	// Abreast says that the loops will run for many points at once, each in a lane.
	// A loop that ends early then stays a repeat, which waits for the last of them.
	Abreast bool
	// MaxBytes is the limit on memory, within which a long loop is reversed.
	MaxBytes int64
	Machine
	Thresholds
}

// A Machine describes the processor.
type Machine struct {
	Lanes      int // float64s in a vector register
	CacheCells int // float64s that can be used again from the second cache
	Grain      int // loops are cut at multiples of so many lanes, so that the pieces share no cache line
}

// Thresholds say from what size each transformation pays. Sizes of code are in
// nodes; "work" is nodes plus their cost in additions.
type Thresholds struct {
	// Recovering loops from a trace.
	MinChain          int // terms from which a chain of one operation is a reduction
	MaxSharingTree    int // nodes in a tree that has shared nodes inside
	MaxCutTree        int // nodes in a tree cut from a larger one
	MinAlike          int // trees of one form that are worth keeping whole
	MinLoopLanes      int // trees that make a vector loop; half as many do if they have
	MinLoopWork       int // so much work in all
	MaxHalo           int // lanes at each end of a loop whose operands may be put where the others have theirs
	MinSortedLanes    int // lanes from which other orders than the trace's are tried
	MinCollectedParts int // loops that a group must fall into before its operands are copied together,
	MinCollectedWork  int // if it has so much work for each operand
	MinSharedRow      int // constants in a row that is stored once for all the loops that use it
	MinRepeats        int // steps of a serial loop
	MinSerialNodes    int // nodes that a serial loop replaces
	MaxPeriod         int // nodes in the body of a serial loop
	MaxStraight       int // nodes in one piece of straight-line code

	// Array operations.
	MinScanColumns   int // columns from which a scan has its lanes across them
	MaxLoopedProduct int // multiply-adds in a matrix product that is an ordinary loop
	MaxPadding       int // a nest pads the adjoint of a part of an array to the whole at once, if the whole is at most so many times as large
	MaxPaddedParts   int // smaller parts of one array that it also pads; further ones are scattered together

	// Differentiation.
	MaxRecomputed int // nodes of straight-line code, with its adjoint, that saves nothing for the reverse
	MinSavedWork  int // additions and products from which a value of a loop is saved, not computed again

	// Sparse matrices.
	MaxBlockWidth    int // columns of one lane that each get code of their own; more become a row of lanes
	MaxBlockProduct  int // multiply-adds in a product of two matrices that is taken apart into blocks
	TrialPercent     int // of the cost of colouring that a low estimate for blocks must be within, for them to be made,
	BlockPercent     int // and that they must then be within
	BorderProducts   int // products of an ordinary colouring that one with both the matrix and its transpose counts as
	MaxFollowedSteps int // of a repeat that the search for a pattern takes one by one, without looking for a short cut
	MaxRowSweeps     int // passes over a tape, in all, that sweeping it row by row may take

	// Repeats.
	MaxSavedBytes    int64 // that all the steps save, so that their reverse need not compute them again
	MaxStateBytes    int64 // that the states of all the steps take; past that they are computed from snapshots
	MaxSnapshotBytes int64 // that those take
	TileRuns         int   // runs of a map that go through a Repeat together
	UnrollPercent    int   // of the work of a small loop that it may take as straight-line code
	MaxUnrolledLanes int   // in such a loop
	MaxUnrolledWork  int   // in one piece of such code
	MinPeeledLanes   int   // steps of a serial loop from which work that is off its recurrence is vectorised

	// Calls of a program.
	AbreastPercent  int   // of the estimated cost of running points abreast that counts against it
	MaxAbreastCells int   // that the points which run abreast use, unless those are fewer than a grain,
	MaxAbreastBytes int64 // and the most memory that they may have set aside
	MinBoundCells   int   // inputs from which a call of one point works in the caller's slices

	// The passes.
	HistoryDepth        int // ranges of one buffer that a pass tells apart
	MinPackedLanes      int // lanes from which a strided operand is copied to consecutive cells
	MinAlignedLanes     int // lanes in a run of an input that is copied to the start of a vector,
	MinAlignedRows      int // if so many rows read it
	MinFusedWork        int // work to which the body of any loop may grow by fusion,
	MaxFusedWork        int // and to which that of a long one may
	MinRefinedRow       int // lanes, on average, in the rows that a loop may be cut into
	MaxOpenLoops        int // loops that a pass keeps in hand
	MaxStmtsToFuseAgain int // statements above which fusion stops after one round
	MaxUnmaskedNodes    int // in a body whose masks are looked into
	MaxSmallProgram     int // statements in a program whose straight-line code is kept whole, as no other can share its kernel
	SegmentPercent      int // of the estimated cost of short rows that counts against sorting by a gather
	MinJamLanes         int // lanes from which a loop takes several rows at a time,
	MaxJamWork          int // if its body has no more work than this
	MinStencilGap       int // cells between two updates of a buffer that do not stall the processor
	MaxShift            int // cells between two such updates that carries may bridge,
	MinShiftedRow       int // in rows of so many lanes on average
	MaxScalarFill       int // cells that are filled by straight-line code
	MinShare            int // lanes times work that repay a goroutine: about 40 µs
	MinProductShare     int // multiply-adds of a matrix product that do
	MinTileLanes        int // lanes that repay the start of a row

	// Lowering.
	MaxNative      int // instructions in all kernels; the rest are interpreted
	MaxSpecialised int // kernels for loops that differ only in their literals; the rest share one
}

// Tuned returns the target that users get.
func Tuned() Target {
	lanes := max(cpu.Active.Lanes(), 4) // so that a grain is at least two cache lines
	return Target{
		Workers: 1, MaxBytes: math.MaxInt64,
		Machine: Machine{Lanes: lanes, CacheCells: 24 << 10, Grain: 4 * lanes},
		Thresholds: Thresholds{
			MinChain: 16, MaxSharingTree: 700, MaxCutTree: 96, MinAlike: 4,
			MinLoopLanes: 8, MinLoopWork: 64, MaxHalo: 4, MinSortedLanes: 16,
			MinCollectedParts: 8, MinCollectedWork: 8, MinSharedRow: 16,
			MinRepeats: 4, MinSerialNodes: 128, MaxPeriod: 8192, MaxStraight: 768,

			MinScanColumns: 16, MaxLoopedProduct: 64, MaxPadding: 16, MaxPaddedParts: 8,

			MaxRecomputed: 288, MinSavedWork: 8,

			MaxBlockWidth: 16, MaxBlockProduct: 4096, TrialPercent: 50, BlockPercent: 100, BorderProducts: 4, MaxFollowedSteps: 64, MaxRowSweeps: 64,

			MaxSavedBytes: 32 << 20, MaxStateBytes: 2 << 30, MaxSnapshotBytes: 64 << 20, TileRuns: 64,
			UnrollPercent: 130, MaxUnrolledLanes: 128, MaxUnrolledWork: 4000, MinPeeledLanes: 16,

			AbreastPercent: 100, MaxAbreastCells: 64 << 10, MaxAbreastBytes: 512 << 20, MinBoundCells: 256,

			HistoryDepth: 12, MinPackedLanes: 4096, MinAlignedLanes: 32, MinAlignedRows: 16,
			MinFusedWork: 320, MaxFusedWork: 6000, MinRefinedRow: 16, MaxOpenLoops: 32, MaxStmtsToFuseAgain: 500,
			MaxUnmaskedNodes: 8192, MaxSmallProgram: 64,
			SegmentPercent: 100, MinJamLanes: 4096, MaxJamWork: 24, MinStencilGap: 16,
			MaxShift: 4, MinShiftedRow: 32, MaxScalarFill: 2,
			MinShare: 3 << 20, MinProductShare: 2e6, MinTileLanes: 128,

			MaxNative: 1 << 20, MaxSpecialised: 4,
		},
	}
}

// Shrunk returns a target for tests, under which a program of a few dozen
// operations reaches every transformation.
func Shrunk() Target {
	return Target{
		Workers: 1, Verify: true, MaxBytes: math.MaxInt64,
		Machine: Machine{Lanes: 4, CacheCells: 4, Grain: 1},
		Thresholds: Thresholds{
			MinChain: 3, MaxSharingTree: 24, MaxCutTree: 6, MinAlike: 2,
			MinLoopLanes: 3, MinLoopWork: 8, MaxHalo: 1, MinSortedLanes: 3,
			MinCollectedParts: 2, MinCollectedWork: 0, MinSharedRow: 2,
			MinRepeats: 2, MinSerialNodes: 4, MaxPeriod: 64, MaxStraight: 12,

			MinScanColumns: 2, MaxLoopedProduct: 4, MaxPadding: 1, MaxPaddedParts: 0,

			MaxRecomputed: 16, MinSavedWork: 2,

			MaxBlockWidth: 3, MaxBlockProduct: 8, TrialPercent: 1e6, BlockPercent: 1e6, BorderProducts: 0, MaxFollowedSteps: 2, MaxRowSweeps: 1,

			MaxSavedBytes: 256, MaxStateBytes: 2 << 30, MaxSnapshotBytes: 128, TileRuns: 2,
			UnrollPercent: 200, MaxUnrolledLanes: 4, MaxUnrolledWork: 300, MinPeeledLanes: 2,

			AbreastPercent: 0, MaxAbreastCells: 64 << 10, MaxAbreastBytes: 512 << 20, MinBoundCells: 1,

			HistoryDepth: 3, MinPackedLanes: 4, MinAlignedLanes: 2, MinAlignedRows: 2,
			MinFusedWork: 160, MaxFusedWork: 600, MinRefinedRow: 1, MaxOpenLoops: 2, MaxStmtsToFuseAgain: 50,
			MaxUnmaskedNodes: 8192, MaxSmallProgram: 3,
			SegmentPercent: 0, MinJamLanes: 4, MaxJamWork: 200, MinStencilGap: 16,
			MaxShift: 2, MinShiftedRow: 5, MaxScalarFill: 1,
			MinShare: 8, MinProductShare: 4, MinTileLanes: 2,

			MaxNative: 400, MaxSpecialised: 1,
		},
	}
}

var current atomic.Pointer[Target]

// Current returns the target that compilations start from. Do not change it:
// change a copy.
func Current() *Target {
	if current.Load() == nil {
		tuned := Tuned()
		current.CompareAndSwap(nil, &tuned)
	}
	return current.Load()
}

// For returns the current target with a program's or a tape's options.
func For(workers int, strict bool) *Target {
	t := *Current()
	t.Workers, t.Strict = workers, strict
	return &t
}

// Set makes t current in the whole process, until restore is called. It is for tests.
func Set(t Target) (restore func()) {
	previous := current.Swap(&t)
	return func() { current.Store(previous) }
}

// VerifyAll has every later compilation checked. Tests call it as they start.
func VerifyAll() {
	t := *Current()
	t.Verify = true
	Set(t)
}
