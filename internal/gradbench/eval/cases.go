package eval

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A Case is a reference input with its expected output.
type Case struct {
	Description, Module, Function string
	Input, Output                 json.RawMessage
}

// ReadCases reads the cases of a module from the file <module>.jsonl.gz in dir.
func ReadCases(dir, module string) (cases []Case, err error) {
	f, err := os.Open(filepath.Join(dir, module+".jsonl.gz"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	text, err := gzip.NewReader(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	for d := json.NewDecoder(text); ; {
		var c Case
		if err := d.Decode(&c); errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s, case %d: %w", f.Name(), len(cases)+1, err)
		}
		cases = append(cases, c)
	}
}
