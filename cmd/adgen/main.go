// Adgen writes twins in ad.Var of plain float64 Go functions.
//
// Usage, in the package's folder:
//
//	adgen [-o FILE] [-check] [-v] [-tags LIST] NAME[:PARAM,...] ...
//
// For each function or Type.Method named, it writes NAMEAD, and twins of all
// that this calls with a differentiated value. With no list of parameters, all
// that hold floats are differentiated. See docs/adgen.md.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	// With this import, go mod tidy and go mod vendor provide for the first twins before they exist.
	_ "github.com/ad/ad"
	"github.com/ad/ad/internal/adgen"
)

func main() { os.Exit(run(".", os.Args[1:], os.Stderr)) }

type options struct {
	adgen.Request
	check, verbose bool
}

// run returns the exit status: 1 for a failure, and 2 for a wrong command line.
func run(dir string, arguments []string, stderr io.Writer) int {
	o, err := parse(dir, arguments, stderr)
	status := 2
	if err == nil {
		status, err = 1, generate(o, stderr)
	}
	var refusal adgen.Refusal
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.As(err, &refusal):
		fmt.Fprintf(stderr, "%v\nadgen: %s is not written\n", refusal, o.Output)
	default:
		fmt.Fprintln(stderr, "adgen:", err)
	}
	return status
}

func parse(dir string, arguments []string, stderr io.Writer) (options, error) {
	o := options{Request: adgen.Request{Dir: dir}}
	flags := flag.NewFlagSet("adgen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.Output, "o", "", "the `file` to write (default: the first name, as in loss_ad.go)")
	flags.BoolVar(&o.check, "check", false, "write nothing, and fail if the file is stale")
	flags.BoolVar(&o.verbose, "v", false, "list the lines at which a compiled program will have guards")
	tags := flags.String("tags", "", "a comma-separated `list` of build tags")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: adgen [flags] NAME[:PARAM,...] ...\n\nIn a package's folder, writes NAMEAD, in ad.Var, for each function or Type.Method named.")
		flags.PrintDefaults()
	}
	// Flags may follow names.
	for len(arguments) > 0 {
		if err := flags.Parse(arguments); err != nil {
			return o, err
		}
		if arguments = flags.Args(); len(arguments) > 0 {
			o.Names, arguments = append(o.Names, arguments[0]), arguments[1:]
		}
	}
	if len(o.Names) == 0 {
		flags.Usage()
		return o, errors.New("no function is named")
	}
	o.Tags = strings.FieldsFunc(*tags, func(r rune) bool { return r == ',' })
	if o.Output == "" {
		name, _, _ := strings.Cut(o.Names[0], ":")
		o.Output = strings.ToLower(strings.NewReplacer("(", "", ")", "", "*", "", ".", "_").Replace(strings.TrimLeft(name, "_"))) + "_ad.go"
	}
	if filepath.Ext(o.Output) != ".go" {
		return o, fmt.Errorf("the output %s must end in .go", o.Output)
	}
	return o, nil
}

func generate(o options, stderr io.Writer) error {
	result, err := adgen.Generate(o.Request)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		warning.Text = "warning: " + warning.Text
		fmt.Fprintln(stderr, warning)
	}
	if o.verbose {
		for _, guard := range result.Guards {
			fmt.Fprintln(stderr, guard)
		}
	}
	old, err := os.ReadFile(o.Path())
	switch {
	case err == nil && bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), result.Source):
		return nil
	case o.check:
		return fmt.Errorf("%s is stale or missing: run go generate", o.Output)
	}
	return os.WriteFile(o.Path(), result.Source, 0o666)
}
