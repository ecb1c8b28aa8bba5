package gradbench

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"
)

// A Peer is another GradBench tool, running as a child process.
type Peer struct {
	Name string // as it gives it, or else that of its program

	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	next    int64
	defined map[string]bool
}

// StartPeer runs a program, without a shell, and sends it the start message.
// Its standard error goes to log. The caller must close the peer.
func StartPeer(argv []string, log io.Writer) (*Peer, error) {
	p := &Peer{Name: filepath.Base(argv[0]), cmd: exec.Command(argv[0], argv[1:]...), defined: make(map[string]bool)}
	p.cmd.Stderr, p.cmd.WaitDelay = log, time.Second
	var err error
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	a, err := p.ask(message{Kind: "start"})
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.Name = cmp.Or(a.Tool, p.Name)
	return p, nil
}

// Close ends the tool's input and waits for it to exit, or kills it if it does not.
func (p *Peer) Close() error {
	defer time.AfterFunc(5*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	if err := errors.Join(p.in.Close(), p.cmd.Wait()); err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	return nil
}

// ask sends a message. An error means that the tool has broken the protocol.
func (p *Peer) ask(m message) (a answer, err error) {
	m.ID, p.next = new(p.next), p.next+1
	if err := json.NewEncoder(p.in).Encode(m); err != nil {
		return a, fmt.Errorf("%s did not take the %s message: %w", p.Name, m.Kind, err)
	}
	line, err := readLine(p.out, 1<<30)
	if err != nil {
		return a, fmt.Errorf("%s did not answer the %s message: %w", p.Name, m.Kind, err)
	}
	a.ID = -1
	if err := a.decode(line); err != nil || a.ID != *m.ID {
		return a, fmt.Errorf("%s gave %.80q as its answer to message %d", p.Name, line, *m.ID)
	}
	return a, nil
}

func (a *answer) succeeded() bool { return a.Success != nil && *a.Success }

// has defines a module, once, and reports whether the tool has it.
func (p *Peer) has(module string) (bool, error) {
	if _, asked := p.defined[module]; !asked {
		a, err := p.ask(message{Kind: "define", Module: module})
		if err != nil {
			return false, err
		}
		p.defined[module] = a.succeeded()
	}
	return p.defined[module], nil
}

// evaluate asks for a number of runs. The input must not say how many itself.
func (p *Peer) evaluate(module, function string, input json.RawMessage, runs int) (answer, error) {
	if input[0] == '{' {
		input = fmt.Appendf(nil, `{"min_runs":%d,"min_seconds":0,%s`, runs, input[1:])
	}
	return p.ask(message{Kind: "evaluate", Module: module, Function: function, Input: input})
}
