package looptest

import (
	"regexp"
	"strings"

	"github.com/ad/ad/internal/loop"
)

var (
	definition = regexp.MustCompile(`^(v\d+) = (.*)`)
	reference  = regexp.MustCompile(`\bv\d+\b`)
)

// Show returns the listing of a program with a line for each statement, in which
// the values of a body stand where they are used.
func Show(p *loop.Program) string {
	var shown []string
	var values map[string]string
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(name string) string {
			if value, ok := values[name]; ok {
				return value
			}
			return "value" // of a carry, which is defined later
		})
	}
	for _, line := range strings.Split(strings.TrimSpace(p.Listing("")), "\n")[1:] {
		text, inside := strings.CutPrefix(line, "\t")
		text = strings.TrimSpace(text)
		switch defined := definition.FindStringSubmatch(text); {
		case !inside:
			_, heading, _ := strings.Cut(text, ": ")
			shown, values = append(shown, heading), make(map[string]string)
		case defined == nil:
			shown[len(shown)-1] += "; " + expand(text)
		case strings.Contains(defined[2], " "):
			values[defined[1]] = "(" + expand(defined[2]) + ")"
		default:
			values[defined[1]] = expand(defined[2])
		}
	}
	return strings.Join(shown, "\n")
}

// Lines returns a text without its indentation and its blank ends, as Show would.
func Lines(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\t", "") }
