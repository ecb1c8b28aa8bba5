// Adbench measures the gradients of package ad against the plain Go function, a
// hand-written gradient and closure tapes.
//
// Usage:
//
//	adbench [flags]
//	adbench gradbench [flags]
//	adbench compare [flags] program [argument...]
//
// For each problem it checks that the engines agree, times them in interleaved
// rounds, and minimises the problem with optim.Minimize and with gonum's L-BFGS.
// It prints a summary of a few lines, and with -format table every figure.
// Run adbench -h for the flags, the problems and their size limits.
//
// The subcommand gradbench is a tool for the GradBench suite, and compare times
// that beside other such tools. Each has its own -h.
//
// The exit status is 0 on success, 1 if a run fails or the engines disagree, and
// 2 if the command line is wrong.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/ad/ad/bench"
)

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

// run is the whole command. It returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	if c := findSubcommand(args); c != nil {
		return runSubcommand(c, args, stdout, stderr)
	}
	opts, err := parseFlags(args)
	if errors.Is(err, flag.ErrHelp) {
		writeUsage(stdout)
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "adbench: %v\nRun 'adbench -h' for usage.\n", err)
		return 2
	}
	if err := benchmark(opts, stdout, stderr); err != nil {
		fmt.Fprintf(stderr, "adbench: %v\n", err)
		return 1
	}
	return 0
}

func benchmark(opts options, stdout, stderr io.Writer) error {
	status := statusLine{w: io.Discard}
	if isTerminal(stderr) {
		status.w = stderr
	}
	opts.Progress = status.show
	results, err := bench.Run(opts.Config)
	status.show("")
	if err != nil {
		return err
	}

	// Formatting into memory leaves one write to check.
	var out bytes.Buffer
	if err := formats[opts.format](&out, newReport(results)); err != nil {
		return err
	}
	_, err = out.WriteTo(stdout)
	return err
}
