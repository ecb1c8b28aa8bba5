package gradbench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ad/ad/internal/gradbench/eval"
)

// A message is a line to a tool.
type message struct {
	ID       *int64          `json:"id"`
	Kind     string          `json:"kind"`
	Module   string          `json:"module,omitempty"`
	Function string          `json:"function,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
}

func (m *message) decode(line []byte) error {
	err := json.Unmarshal(line, m)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		return errors.New("malformed message: it must be an object")
	} else if ok {
		return fmt.Errorf("malformed message: %s cannot be a %.40s", wrong.Field, wrong.Value)
	}
	switch {
	case err != nil:
		return fmt.Errorf("malformed message: %w", err)
	case m.ID == nil:
		return errors.New("id is missing")
	case m.Kind == "":
		return errors.New("kind is missing")
	}
	return nil
}

func (m *message) eval() (*eval.Eval, error) {
	if m.Module == "" {
		return nil, errors.New("module is missing")
	}
	return eval.Find(m.Module)
}

// salvageID returns the id of a message that is broken or cut off after that, or else nil.
func salvageID(line []byte) (id *int64) {
	d := json.NewDecoder(bytes.NewReader(line))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		key, err := d.Token()
		if err != nil || d.Decode(&value) != nil {
			return nil
		}
		// At the very end, a number may have lost digits.
		if key == "id" && d.InputOffset() < int64(len(line)) && json.Unmarshal(value, &id) == nil {
			return id
		}
		id = nil
	}
}

// An answer is a line from a tool.
type answer struct {
	ID      int64           `json:"id"`
	Tool    string          `json:"tool,omitempty"`
	Success *bool           `json:"success,omitempty"`
	Error   string          `json:"error,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`

	prepare time.Duration
	runs    []time.Duration
}

func failure(err error) answer { return answer{Success: new(false), Error: fmt.Sprint(err)} }

// write sends the answer. There may be millions of timings, so those are streamed.
func (a answer) write(w *bufio.Writer, id int64) error {
	a.ID = id
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	if _, err := w.Write(bytes.TrimSuffix(text, []byte("}"))); err != nil {
		return err
	}
	if a.runs != nil {
		fmt.Fprintf(w, `,"timings":[{"name":"prepare","nanoseconds":%d}`, a.prepare)
		for _, run := range a.runs {
			fmt.Fprintf(w, `,{"name":"evaluate","nanoseconds":%d}`, run)
		}
		fmt.Fprint(w, "]")
	}
	fmt.Fprint(w, "}\n")
	return w.Flush()
}

// decode is the inverse of write.
func (a *answer) decode(line []byte) error {
	whole := struct {
		*answer
		Timings []struct {
			Name        string
			Nanoseconds time.Duration
		}
	}{answer: a}
	err := json.Unmarshal(line, &whole)
	for _, t := range whole.Timings {
		if t.Name == "evaluate" {
			a.runs = append(a.runs, t.Nanoseconds)
		}
	}
	return err
}

var errLongLine = errors.New("the line is too long")

// readLine returns the next line, which need not end in a newline. If it is
// longer than limit, it is skipped, and the error comes with its first part.
func readLine(r *bufio.Reader, limit int) (line []byte, err error) {
	long := false
	for {
		part, err := r.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		room := limit - len(line)
		line, long = append(line, part[:min(len(part), room)]...), long || len(part) > room
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (!errors.Is(err, io.EOF) || len(line) == 0):
			return nil, err
		case long:
			return line, fmt.Errorf("%w: the limit is %d bytes", errLongLine, limit)
		default:
			return line, nil
		}
	}
}
