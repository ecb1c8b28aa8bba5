package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestAsTool makes the test binary a GradBench tool when it is given the kind of tool to be.
func TestAsTool(t *testing.T) {
	switch flag.Arg(0) {
	case "honest":
		os.Exit(run([]string{"gradbench", "-engine", "eager"}, os.Stdout, os.Stderr))
	case "wrong":
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var m struct{ ID int }
			assert.NoError(t, json.Unmarshal(lines.Bytes(), &m))
			fmt.Printf(`{"id":%d,"success":true,"output":1,"timings":[{"name":"evaluate","nanoseconds":5}]}`+"\n", m.ID)
		}
		os.Exit(0)
	case "chatty":
		fmt.Println("Welcome!")
		os.Exit(0)
	}
}

func tool(kind string) []string { return []string{os.Args[0], "-test.run=^TestAsTool$", kind} }

func TestCompare(t *testing.T) {
	if err := exec.Command(os.Args[0], "-test.run=^$").Run(); err != nil {
		t.Skipf("the test binary cannot run itself: %v", err)
	}
	compare := func(args ...string) (status int, output string) {
		var out bytes.Buffer
		status = run(append([]string{"compare", "-rounds=1", "-time=0", "-data="}, args...), &out, &out)
		return status, out.String()
	}

	status, out := compare(append([]string{"-evals=det,lse", "-workloads=5"}, tool("honest")...)...)
	assert.Equal(t, 0, status, out)
	assert.Regexp(t, `det +gradient +5 .*\(.*\)\n`, out)
	assert.Contains(t, out, "det is left out of the mean")
	assert.NotContains(t, out, "Geometric mean")

	status, out = compare(append(append(append([]string{"-evals=hello,ht", "-workloads=all"}, tool("honest")...), "+"), tool("wrong")...)...)
	assert.Equal(t, 1, status, out)
	assert.Contains(t, out, "Geometric mean of 1 ratios")
	assert.Contains(t, out, "output is 1, not 6")
	assert.Contains(t, out, "ht is skipped: the hand model is absent")

	status, out = compare(tool("chatty")...)
	assert.Equal(t, 1, status, out)
	assert.Regexp(t, `gave "Welcome!"|did not take`, out)
}

func TestSubcommandUsage(t *testing.T) {
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"gradbench", "-h"}, 0, "-engine"},
		{[]string{"gradbench", "-engine", "fast"}, 2, "choose compiled or eager"},
		{[]string{"gradbench", "-memory", "0"}, 2, "positive whole number"},
		{[]string{"gradbench", "more"}, 2, `unexpected argument "more"`},
		{[]string{"compare"}, 2, "command line is missing"},
		{[]string{"compare", "tool", "+"}, 2, "command line is missing"},
		{[]string{"compare", "-evals", "nope", "tool"}, 2, `unknown module "nope"`},
		{[]string{"compare", "-workloads", "nope", "tool"}, 2, `workload "nope"`},
		{[]string{"compare", "-rounds", "0", "tool"}, 2, "-rounds must be positive"},
		{[]string{"compare", "./no such tool"}, 1, "no such tool"},
	} {
		var out bytes.Buffer
		assert.Equal(t, c.status, run(c.args, &out, &out), c.args)
		assert.Contains(t, out.String(), c.want)
	}
}
