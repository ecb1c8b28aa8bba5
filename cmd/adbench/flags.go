package main

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ad/ad/bench"
)

// formats holds the values of -format.
var formats = map[string]func(io.Writer, report) error{
	"summary":   writeSummary,
	"table":     writeTable,
	"json":      writeJSON,
	"benchstat": writeBenchstat,
}

type options struct {
	bench.Config
	format string
}

// parseFlags returns [flag.ErrHelp] if the usage was asked for.
func parseFlags(args []string) (options, error) {
	var o options
	flags := o.flagSet()
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		// Words that are not flags are kept for subcommands.
		return o, fmt.Errorf("unknown command %q", flags.Arg(0))
	}
	if formats[o.format] == nil {
		return o, fmt.Errorf("unknown format %q; choose from %s", o.format, formatNames())
	}
	return o, o.Validate()
}

func (o *options) flagSet() *flag.FlagSet {
	f := flag.NewFlagSet("adbench", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	f.Func("problems", "comma-separated `list` of problems (default all that have a chosen engine)", func(s string) error {
		o.Problems = append(o.Problems, split(s)...)
		return nil
	})
	f.Func("engines", "comma-separated `list` of engines; plain always runs (default all)", func(s string) error {
		o.Engines = append(o.Engines, split(s)...)
		return nil
	})
	f.Func("sizes", "comma-separated `list` of sizes for every chosen problem (default each problem's own)", o.addSizes)
	f.DurationVar(&o.Time, "time", 60*time.Millisecond, "time to spend measuring each engine on each problem")
	f.IntVar(&o.Rounds, "rounds", 11, "number of interleaved rounds to divide that time into")
	f.DurationVar(&o.Minimize, "minimize", 2*time.Second, "time limit of each L-BFGS run; 0 skips them")
	f.StringVar(&o.format, "format", "summary", "output `format`: "+formatNames())
	return f
}

func (o *options) addSizes(list string) error {
	for _, s := range split(list) {
		size, err := strconv.Atoi(s)
		if err != nil {
			return fmt.Errorf("%q is not a size; write a whole number such as 10000", s)
		}
		o.Sizes = append(o.Sizes, size)
	}
	return nil
}

func split(list string) []string {
	items := strings.Split(list, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

func formatNames() string { return strings.Join(slices.Sorted(maps.Keys(formats)), ", ") }

func writeUsage(w io.Writer) {
	fmt.Fprint(w, `Usage: adbench [flags]
       adbench gradbench [flags]           act as a GradBench tool
       adbench compare [flags] program...  time that beside other such tools

Checks that the engines agree on each problem, times value plus gradient against
the plain Go function, and minimises each problem with L-BFGS. It prints a summary;
-format table gives every figure.

Flags:
`)
	flags := new(options).flagSet()
	flags.SetOutput(w)
	flags.PrintDefaults()

	fmt.Fprintf(w, "\nEngines: %s\n\n", strings.Join(bench.Engines(), ", "))
	rows := [][]string{{"problem", "size counts", "least", "default", "most", "engines besides plain and hand"}}
	for _, p := range bench.Problems() {
		rows = append(rows, []string{
			p.Name, p.Unit, strconv.Itoa(p.MinSize), strconv.Itoa(p.DefaultSize), strconv.Itoa(p.MaxSize),
			strings.Join(p.Engines[2:], ", "),
		})
	}
	writeColumns(w, "llrrrl", rows)
}
