// Package eval holds GradBench's twelve problems, one to a file, written with
// the public API of package ad alone.
package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An Eval is one of the problems.
type Eval struct {
	Name string
	// Primal names the function that takes no derivative, if there is one.
	Primal string
	// Derivatives names the others.
	Derivatives []string
	// Shortcut describes work that the compiled engine may leave out and other
	// tools do, which makes their times incomparable.
	Shortcut string

	// prepare reads an input and sets up the task for Primal or one of Derivatives.
	prepare   func(t *Task, in *object) error
	workloads func() []Workload
}

var evals = []*Eval{&hello, &llsq, &lse, &det, &ode, &gmm, &ba, &ht, &kmeans, &lstm, &particle, &saddle}

// All returns every eval.
func All() []*Eval { return slices.Clone(evals) }

// Find returns the eval of the given name.
func Find(name string) (*Eval, error) {
	var names []string
	for _, e := range evals {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	return nil, fmt.Errorf("unknown module %.40q; there are %s", name, strings.Join(names, ", "))
}

// Functions returns the names of all the eval's functions.
func (e *Eval) Functions() []string {
	if e.Primal == "" {
		return slices.Clone(e.Derivatives)
	}
	return append([]string{e.Primal}, e.Derivatives...)
}

// Prepare checks an input and returns the task of applying a function to it.
// Tracing and compiling happen here. The caller must close the task.
func (e *Eval) Prepare(function string, input json.RawMessage, c Config) (*Task, error) {
	if !slices.Contains(e.Functions(), function) {
		return nil, fmt.Errorf("unknown function %.40q; %s has %s", function, e.Name, strings.Join(e.Functions(), ", "))
	}
	start := time.Now()
	t := &Task{config: c, function: function, primal: function == e.Primal}
	err := catch(func() error {
		in := newObject(t, input)
		if e != &hello {
			t.MinRuns, t.MinSeconds = in.repetitions()
		}
		return e.prepare(t, in)
	})
	if err == nil && c.Engine == Compiled {
		err = t.Run() // a program compiles each kind of call on first use
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.SetUp = time.Since(start)
	return t, nil
}
