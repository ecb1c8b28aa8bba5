package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ad/ad/internal/gradbench"
	"github.com/ad/ad/internal/gradbench/eval"
)

// compareCommand is adbench compare.
type compareCommand struct {
	gradbench.Comparison
	evals     []*eval.Eval
	workloads string
	primal    bool
	reference string
	tools     [][]string
}

func (*compareCommand) usage() string {
	return `adbench compare [flags] program [argument...] [+ program [argument...]]...

Runs GradBench's workloads in turn with the library and with each other tool,
checks that the answers agree, and prints the fastest run of each. The ratio is
our time over the best of theirs. The programs are run without a shell.`
}

func (c *compareCommand) define(f *flag.FlagSet) {
	defineEvalFlags(f, &c.Config)
	f.Func("evals", "comma-separated `list` of evals (default all)", func(s string) error {
		for _, name := range split(s) {
			e, err := eval.Find(name)
			if err != nil {
				return err
			}
			c.evals = append(c.evals, e)
		}
		return nil
	})
	f.StringVar(&c.workloads, "workloads", "typical", "`which` workloads of each eval: typical, largest, all, or the description of one")
	f.BoolVar(&c.primal, "primal", false, "time the functions that take no derivative instead")
	f.IntVar(&c.Rounds, "rounds", 3, "number of interleaved rounds")
	f.DurationVar(&c.Turn, "time", 200*time.Millisecond, "time for each tool in each round")
	f.Float64Var(&c.Tolerance, "tolerance", 1e-4, "how far answers may differ, as |a-b|/max(1, |a|+|b|)")
	if root := os.Getenv("AD_REFERENCE_DATA"); root != "" {
		c.reference = filepath.Join(root, "gradbench")
	}
	f.StringVar(&c.reference, "data", c.reference, "the `folder` with ht.jsonl.gz, for the hand model; else $AD_REFERENCE_DATA/gradbench")
}

func (c *compareCommand) accept(args []string) error {
	c.tools = [][]string{nil}
	for _, arg := range args {
		if last := &c.tools[len(c.tools)-1]; arg == "+" {
			c.tools = append(c.tools, nil)
		} else {
			*last = append(*last, arg)
		}
	}
	if c.evals == nil {
		c.evals = eval.All()
	}
	switch {
	case slices.ContainsFunc(c.tools, func(argv []string) bool { return argv == nil }):
		return errors.New("a tool's command line is missing")
	case c.Rounds < 1 || c.Turn < 0 || !(c.Tolerance >= 0):
		return errors.New("-rounds must be positive, and -time and -tolerance not negative")
	case !slices.ContainsFunc(c.evals, func(e *eval.Eval) bool { return len(c.chosen(e))*len(c.functions(e)) > 0 }):
		return fmt.Errorf("none of the evals has a workload %q to run", c.workloads)
	}
	return nil
}

func (c *compareCommand) chosen(e *eval.Eval) []eval.Workload {
	all := e.Workloads()
	switch c.workloads {
	case "all":
		return all
	case "largest":
		return all[len(all)-1:]
	case "typical":
		return slices.DeleteFunc(all, func(w eval.Workload) bool { return !w.Typical })
	}
	return slices.DeleteFunc(all, func(w eval.Workload) bool { return w.Description != c.workloads })
}

func (c *compareCommand) functions(e *eval.Eval) []string {
	switch {
	case !c.primal:
		return e.Derivatives
	case e.Primal == "":
		return nil
	}
	return []string{e.Primal}
}

func (c *compareCommand) run(stdout, stderr io.Writer) (err error) {
	defer func() {
		for _, p := range c.Peers {
			err = errors.Join(err, p.Close())
		}
	}()
	log := &lockedWriter{w: stderr}
	for _, argv := range c.tools {
		p, err := gradbench.StartPeer(argv, log)
		if err != nil {
			return err
		}
		c.Peers = append(c.Peers, p)
	}
	status := statusLine{w: io.Discard}
	if isTerminal(stderr) {
		status.w = log
	}
	table := newCompareTable(c.Engine, c.Peers)
	err = c.measure(table, &status)
	status.show("")
	return errors.Join(err, table.write(stdout))
}

func (c *compareCommand) measure(table *compareTable, status *statusLine) error {
	for _, e := range c.evals {
		for _, w := range c.chosen(e) {
			input, err := w.Input(c.reference)
			if errors.Is(err, eval.ErrNoModel) {
				table.note(fmt.Sprintf("%s is skipped: %v. See -data.", e.Name, err))
				break
			} else if err != nil {
				return err
			}
			for _, function := range c.functions(e) {
				status.show(e.Name + " " + function + " " + w.Description)
				r, err := c.Measure(e, function, input)
				if err != nil {
					return err
				}
				table.add(e, function, w.Description, &r)
			}
		}
	}
	return nil
}

// A lockedWriter lets several tools share one standard error.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
