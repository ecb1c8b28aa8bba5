// Peers times package ad and other Go libraries on the basic problems, in
// interleaved rounds, after checking every gradient against a hand-written one.
//
// Usage:
//
//	peers [-time 500ms] [-rounds 101] [-chart file.png]
//
// Unless the environment says otherwise, it runs with GOMAXPROCS=1 and GOGC=800.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// gcPercent lets the heap grow as that of a real program would. With the tiny
// one here, the libraries that allocate would otherwise collect all the time.
const gcPercent = 800

func main() {
	each := flag.Duration("time", 500*time.Millisecond, "time to spend measuring each library on each problem")
	rounds := flag.Int("rounds", 101, "number of interleaved rounds to divide that time into")
	chart := flag.String("chart", "", "PNG `file` to draw the times in")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := run(os.Stdout, *each, *rounds, *chart); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(stdout io.Writer, each time.Duration, rounds int, chart string) error {
	if each <= 0 || rounds < 1 {
		return errors.New("-time and -rounds must be positive")
	}
	races, err := measure(each, rounds)
	if err != nil {
		return err
	}
	if err := writeTable(stdout, races); err != nil || chart == "" {
		return err
	}
	var image bytes.Buffer
	if err := drawChart(&image, races); err != nil {
		return err
	}
	return os.WriteFile(chart, image.Bytes(), 0o666)
}
