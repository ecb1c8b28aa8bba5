package optim

// A caller works out who is evaluating a problem, which gonum does not say. It
// relies on three habits of [optimize.Minimize]: it polls Status before a run, it
// polls once after each request for a point, and each of its workers passes
// every point in one slice, made for that run.
type caller struct {
	slice *float64 // of the latest call; holding it keeps its address from being reused
	inRun bool     // that slice first came as a run began, so it is gonum's

	polled     bool // Status was called after the latest evaluation
	idle       bool // and no request was waiting for that, so a run was about to begin
	unanswered int  // requests that no poll has followed yet
}

// An arrival says how a call stands to the one before it.
type arrival int

const (
	sameCaller  arrival = iota
	otherCaller         // a call by hand
	otherWorker         // of a concurrent run; or calls by hand and a run, in either order
	runStart
)

func (c *caller) poll() {
	c.polled, c.idle = true, c.unanswered == 0
	c.unanswered = max(c.unanswered-1, 0)
}

// arrive notes a call with the point x. A call for the value begins a request.
// Methods that ask for derivatives make one request at a time.
func (c *caller) arrive(x []float64, forValue bool) arrival {
	c.unanswered++
	if !forValue {
		c.unanswered = 1
	}
	previous, polled := c.slice, c.polled
	c.slice, c.polled = nil, false
	if len(x) > 0 {
		c.slice = &x[0]
	}
	if previous != nil && c.slice == previous {
		return sameCaller
	}
	c.inRun = polled && c.idle
	switch {
	case previous == nil, c.inRun:
		return runStart
	case polled:
		return otherWorker
	}
	return otherCaller
}
