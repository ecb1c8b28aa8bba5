package ad

import (
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
)

// A kind says what a recorder is for. Its row in kinds says how it behaves, and
// dispatch.go sends each operation to the code of its family. It is an enum
// because operands that pass through an interface escape to the heap.
type kind uint8

const (
	userTape     kind = iota // a Tape, or the tape of a shard or of a checkpointed step
	fallbackTape             // answers a program's calls when its guards fail
	plainTape                // the same, for a program that checks the compiler or must not wait for it
	originTape               // the same tape, while it checks that the function has not changed

	programTrace  // Compile
	ordinaryTrace // runs the function of a program again, taking one side of each Branch
	compoundTrace // NewCompound
	ruleTrace     // the Reverse of a TensorRule
	bodyTrace     // the function of a map
	stepTrace     // the step of a loop in a program or a rule; elsewhere that is a bodyTrace
	operatorTrace // a bodyTrace, while it runs the operator of a reduction, scan or histogram
	finiteTrace   // CheckFinite
	smoothTrace   // CheckSmooth

	gradNest // Grad, Tangent and their forms for tensors

	noRecorder // the nil recorder, which constants have
	kindCount
)

// A family is the kinds that record in the same way.
type family uint8

const (
	onConstants family = iota // nothing is recorded
	onTape                    // partial derivatives go on recorder.tape
	inTrace                   // operations go in the graph of recorder.trace
	inNest                    // operations go in recorder.nest, and are applied to the level outside
)

// traits describes a kind.
type traits struct {
	family family

	// mirrorsTrace is set for a tape whose path must be comparable with that of a
	// trace. Whatever would be a variable there is one here, even with no derivative.
	mirrorsTrace bool
	// compilesLoops is set for a tape that traces a loop and runs that, as it does a
	// map. Its time and memory are then like those of a program.
	compilesLoops bool

	// The rest is for traces.
	subject string  // what a refusal calls the user's function
	may     ability // what that function is allowed to do
	// compiled is set if the trace will run at other points, and so needs guards,
	// and must look up data and positions as it runs.
	compiled bool
	// abstract is set if the trace stands for many runs, so that its variables
	// have no values.
	abstract bool
	// captures is set if constants, and variables of enclosing levels, become
	// operands of the trace's code. Otherwise constants are compiled in, and other
	// variables are misused.
	captures bool
	// literal is set if the code is for one function, so that its scalar constants are
	// compiled in even if it captures.
	literal bool
	// ordinary is set if a Branch takes one side, and bodies are not checked.
	ordinary bool
	// inScalars is set if array operations are repeated in scalars; see needsScalars.
	inScalars bool
}

var kinds = [kindCount]traits{
	userTape:     {family: onTape},
	fallbackTape: {family: onTape, mirrorsTrace: true, compilesLoops: true},
	plainTape:    {family: onTape, mirrorsTrace: true},
	originTape:   {family: onTape, mirrorsTrace: true},

	programTrace:  {family: inTrace, may: anything, compiled: true, literal: true},
	ordinaryTrace: {family: inTrace, may: anything, compiled: true, literal: true, ordinary: true},
	compoundTrace: {family: inTrace, may: fail, compiled: true, abstract: true, subject: "a compound operation"},
	ruleTrace:     {family: inTrace, may: useTensors | callPrimitives, compiled: true, abstract: true, literal: true, subject: "a rule"},
	bodyTrace:     {family: inTrace, may: inBodies, compiled: true, abstract: true, captures: true, subject: "the body"},
	stepTrace:     {family: inTrace, may: inBodies, compiled: true, abstract: true, captures: true, literal: true, subject: "the body"},
	operatorTrace: {family: inTrace, may: takeAnywhere | fail, compiled: true, abstract: true, captures: true, subject: "the operator"},
	finiteTrace:   {family: inTrace, may: anything},
	smoothTrace:   {family: inTrace, may: anything, inScalars: true},

	gradNest: {family: inNest},

	noRecorder: {family: onConstants},
}

// traits returns the row for r. Like the questions that follow, it allows r to be nil.
func (r *recorder) traits() *traits {
	if r == nil {
		return &kinds[noRecorder]
	}
	return &kinds[r.kind]
}

func (r *recorder) family() family { return r.traits().family }
func (r *recorder) isTrace() bool  { return r.family() == inTrace }
func (r *recorder) isNest() bool   { return r != nil && r.kind == gradNest }

// isTape is asked so often that it relies on tapes being the first kinds.
func (r *recorder) isTape() bool { return r != nil && r.kind < programTrace }

// isSymbolic reports whether r records operations themselves, not their partials.
func (r *recorder) isSymbolic() bool { return r.isTrace() || r.isNest() }

// tracesValues reports whether r is a trace of one run, whose variables have values.
func (r *recorder) tracesValues() bool { return r.isTrace() && !r.traits().abstract }

// runsKernels reports whether the tape r runs the kernels of compound operations.
// Those round otherwise than a trace does, which an originTape must match. Like
// isTape it is on a hot path, and so does not use the table.
func (r *recorder) runsKernels() bool { return r.kind != originTape }

// An ability is a set of things that not every traced function may do.
type ability uint8

const (
	readValues ability = 1 << iota
	readData
	useTensors
	callPrimitives
	takeAnywhere
	fail

	inBodies = useTensors | callPrimitives | takeAnywhere | fail
	anything = ^ability(0)
)

// refusals words each ability, and what to do in its place.
var refusals = map[ability]struct{ deed, advice string }{
	readValues:     {"read the value of a variable", "use Where, Take or a comparison"},
	fail:           {"fail on some of its paths", "check that in the operation itself"},
	readData:       {"read Data or Indices", "read them outside it, and pass or capture the result"},
	useTensors:     {"use tensors", "use scalar primitives and compound operations"},
	callPrimitives: {"call a primitive made by NewOp or NewRuleOp", "use scalar primitives and compound operations"},
	takeAnywhere:   {"use Take with a computed position", "use Where, or a constant position"},
}

// permit panics unless the function that r is tracing has an ability.
func (r *recorder) permit(a ability) {
	if t := r.traits(); t.may&a == 0 {
		refusal := refusals[a]
		panic(fault.New(r.trace.op, ErrTrace, "%s cannot %s, as it does at %v; %s", t.subject, refusal.deed, callsite.Find(), refusal.advice))
	}
}
