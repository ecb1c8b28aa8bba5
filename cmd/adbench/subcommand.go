package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
)

// A subcommand is what a first argument that is not a flag chooses.
type subcommand interface {
	usage() string
	define(f *flag.FlagSet)
	// accept takes the arguments that follow the flags, and checks the whole.
	accept(args []string) error
	run(stdout, stderr io.Writer) error
}

// findSubcommand returns nil if args name none.
func findSubcommand(args []string) subcommand {
	switch {
	case len(args) == 0:
	case args[0] == "gradbench":
		return new(gradbenchCommand)
	case args[0] == "compare":
		return new(compareCommand)
	}
	return nil
}

// runSubcommand takes the arguments from the subcommand's name on, and returns the exit status.
func runSubcommand(c subcommand, args []string, stdout, stderr io.Writer) int {
	f := flag.NewFlagSet(args[0], flag.ContinueOnError)
	f.SetOutput(io.Discard)
	c.define(f)
	err := f.Parse(args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(stdout, "Usage: %s\n\nFlags:\n", c.usage())
		f.SetOutput(stdout)
		f.PrintDefaults()
		return 0
	} else if err == nil {
		err = c.accept(f.Args())
	}
	if err != nil {
		fmt.Fprintf(stderr, "adbench: %v\nRun 'adbench %s -h' for usage.\n", err, args[0])
		return 2
	}
	if err := c.run(stdout, stderr); err != nil {
		fmt.Fprintf(stderr, "adbench: %v\n", err)
		return 1
	}
	return 0
}
