package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/ad/ad/internal/gradbench"
	"github.com/ad/ad/internal/gradbench/eval"
)

// gradbenchCommand is adbench gradbench.
type gradbenchCommand struct{ gradbench.Server }

func (*gradbenchCommand) usage() string {
	return `adbench gradbench [flags]

Acts as a GradBench tool: answers each JSON message of standard input on a line
of standard output. A line may be an eighth of the memory limit, and at most 1 GiB.`
}

func (c *gradbenchCommand) define(f *flag.FlagSet) { defineEvalFlags(f, &c.Config) }

func (*gradbenchCommand) accept(args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q", args[0])
	}
	return nil
}

func (c *gradbenchCommand) run(stdout, stderr io.Writer) error {
	// Garbage must not take the heap past what the tasks are allowed.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(c.MaxBytes))
	c.Log = stderr
	return c.Serve(os.Stdin, stdout)
}

func defineEvalFlags(f *flag.FlagSet, c *eval.Config) {
	*c = eval.Config{Engine: eval.Compiled, MaxBytes: min(8<<30, math.MaxInt)}
	f.Func("engine", "the `engine`: compiled, or eager to record a scalar tape in every run (default compiled)", func(s string) error {
		if c.Engine = eval.Engine(s); c.Engine != eval.Compiled && c.Engine != eval.Eager {
			return errors.New("choose compiled or eager")
		}
		return nil
	})
	f.Func("memory", fmt.Sprintf("memory limit of a workload, in `MiB` (default %d)", c.MaxBytes>>20), func(s string) error {
		n, err := strconv.ParseInt(s, 10, 32)
		if c.MaxBytes = n << 20; err != nil || n < 1 {
			return errors.New("write a positive whole number such as 4096")
		}
		return nil
	})
}
