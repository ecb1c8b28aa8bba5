package plan

import (
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/replay"
)

// A cache that passes a bound is emptied, which is simple and costs only the
// compiling again of what is still in use.
const (
	maxPlans       = 2048
	maxSharedBytes = 256 << 20
)

// shared spares each new tape from compiling what others have.
var shared struct {
	sync.Mutex
	plans map[string]*Plan
	bytes int64
}

func charge(bytes int64) {
	shared.Lock()
	defer shared.Unlock()
	if shared.bytes += bytes; shared.bytes > maxSharedBytes {
		shared.plans, shared.bytes = nil, 0
	}
}

// A Cache holds the plans that one goroutine uses, and its runners for them.
// The zero Cache is empty.
type Cache struct {
	// Key is scratch memory in which to build a key.
	Key []byte
	// Workers is how many goroutines a run may use. Set it before the first.
	Workers int
	// Interpret asks for runs that use no machine code.
	Interpret bool

	plans map[string]*Plan
	runs  map[runKey]*Run
	bytes int64
}

type runKey struct {
	plan *Plan
	codeKey
}

// A Run is compiled code with a runner.
type Run struct {
	*Code
	*replay.Runner
}

// Find returns the plan for a key, or nil.
func (c *Cache) Find(key []byte) *Plan {
	if p := c.plans[string(key)]; p != nil {
		return p
	}
	shared.Lock()
	p := shared.plans[string(key)]
	shared.Unlock()
	if p != nil {
		put(&c.plans, string(key), p)
	}
	return p
}

// Add returns the plan of a routine, and keeps it under a key.
func (c *Cache) Add(key string, r *array.Routine) *Plan {
	p := New(r)
	put(&c.plans, key, p)
	shared.Lock()
	defer shared.Unlock()
	put(&shared.plans, key, p)
	return p
}

// Forward returns the means to run a plan.
func (c *Cache) Forward(p *Plan) *Run { return c.Reverse(p, 0) }

// Reverse returns the means to run the reverse of a plan, for a set of inputs
// that is not empty.
func (c *Cache) Reverse(p *Plan, active uint64) *Run {
	key := runKey{p, codeKey{active, max(c.Workers, 1), c.Interpret}}
	run := c.runs[key]
	if run == nil {
		code := p.code(key.codeKey)
		if c.bytes += code.schedule.Stats().DataBytes; c.bytes > maxSharedBytes {
			c.plans, c.runs, c.bytes = nil, nil, 0
		}
		run = &Run{code, code.schedule.NewRunner()}
		put(&c.runs, key, run)
	}
	return run
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil || len(*m) >= maxPlans {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
