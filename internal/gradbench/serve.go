// Package gradbench speaks the protocol of the GradBench benchmark suite, both
// as a tool and to other tools.
package gradbench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/ad/ad/internal/gradbench/eval"
)

// A Server is a GradBench tool.
type Server struct {
	eval.Config
	// Log gets the errors of lines that have no id to answer.
	Log io.Writer
}

// MaxLine returns the length past which a line is refused. Reading and
// splitting a line takes several times its length in memory.
func (s *Server) MaxLine() int { return int(min(s.MaxBytes/8, 1<<30)) }

// Serve answers each message of in on out. It fails only if reading or writing does.
func (s *Server) Serve(in io.Reader, out io.Writer) error {
	r, w := bufio.NewReaderSize(in, 1<<16), bufio.NewWriter(out)
	for number := 1; ; number++ {
		line, err := readLine(r, s.MaxLine())
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, errLongLine) {
			return err
		} else if err == nil && len(bytes.TrimSpace(line)) == 0 {
			continue
		}

		var m message
		if err == nil {
			err = m.decode(line)
		}
		if err != nil {
			m.ID = salvageID(line)
		}
		if m.ID == nil {
			fmt.Fprintf(s.Log, "line %d: %v\n", number, err)
			continue
		}
		a := failure(err)
		if err == nil {
			a = s.answer(&m)
		}
		if err := a.write(w, *m.ID); err != nil {
			return err
		}
	}
}

func (s *Server) answer(m *message) answer {
	switch m.Kind {
	case "start":
		return answer{Tool: "ad"}
	case "define":
		if _, err := m.eval(); err != nil {
			return failure(err)
		}
		return answer{Success: new(true)}
	case "evaluate":
		defer debug.FreeOSMemory() // so that each workload has the whole limit
		a, err := s.evaluate(m)
		if err != nil {
			return failure(err)
		}
		return a
	}
	return answer{}
}

func (s *Server) evaluate(m *message) (a answer, err error) {
	e, err := m.eval()
	switch {
	case err != nil:
		return a, err
	case m.Function == "":
		return a, errors.New("function is missing")
	case m.Input == nil:
		return a, errors.New("input is missing")
	}
	task, err := e.Prepare(m.Function, m.Input, s.Config)
	if err != nil {
		return a, err
	}
	defer func() { err = errors.Join(err, task.Close()) }()
	a = answer{Success: new(true), prepare: task.SetUp}
	if a.runs, err = repeat(task, task.MinRuns, task.MinSeconds, int(min(s.MaxBytes/64, 1<<27))); err != nil {
		return a, err
	}
	a.Output, err = output(task)
	return a, err
}

// repeat times at least one run of a task, and as many more as make up both minima.
func repeat(task *eval.Task, minRuns int, minSeconds float64, maxRuns int) (runs []time.Duration, err error) {
	origin := time.Now() // after which Since reads only the monotonic clock
	for total := time.Duration(0); len(runs) < max(minRuns, 1) || total.Seconds() < minSeconds; {
		if max(len(runs)+1, minRuns) > maxRuns {
			return nil, fmt.Errorf("%w: it needs more than %d timings", eval.ErrMemory, maxRuns)
		}
		start := time.Since(origin)
		err := task.Run()
		elapsed := time.Since(origin) - start
		if err != nil {
			return nil, err
		}
		runs, total = append(runs, elapsed), total+elapsed
	}
	return runs, nil
}

func output(task *eval.Task) (json.RawMessage, error) {
	text, err := json.Marshal(task.Output())
	if bad, ok := errors.AsType[*json.UnsupportedValueError](err); ok {
		return nil, fmt.Errorf("the output holds %s, which JSON cannot express", bad.Str)
	}
	return text, err
}
