package ad_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestReadme puts the README's program in a new module, and follows the steps that
// come after it. A comment in the program gives the output.
func TestReadme(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command")
	}
	clone, err := os.Getwd()
	require.NoError(t, err)
	readme, dir := readText(t, "README.md"), t.TempDir()
	source := between(t, readme, "```go\n", "```")
	for name, text := range map[string]string{"main.go": source, "go.mod": "module fit\n", "go.sum": readText(t, "go.sum")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	var out []byte
	for line := range strings.Lines(between(t, readme, "```sh\n", "```")) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		for i := range words {
			words[i] = strings.Replace(words[i], "/path/to/clone", clone, 1)
		}
		var stderr strings.Builder
		step := exec.CommandContext(t.Context(), words[0], words[1:]...)
		step.Dir, step.Stderr = dir, &stderr
		out, err = step.Output()
		require.NoError(t, err, "%s\n%s", line, &stderr)
	}
	require.Equal(t, between(t, source, "// prints ", "\n")+"\n", string(out))
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	link, notInAnchor := regexp.MustCompile(`\]\(([^):# ]*)#?([^): ]*)\)`), regexp.MustCompile(`[^\pL\pN #\n-]`)
	for _, page := range append(pages, "README.md") {
		for _, match := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err, page) && anchor != "" {
				text := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(readText(t, target)), ""), " ", "-")
				assert.True(t, strings.Contains(text, "#-"+anchor+"\n"), "%s links to %s#%s", page, target, anchor)
			}
		}
	}
}

func readText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, started := strings.Cut(text, start)
	inside, _, ended := strings.Cut(rest, end)
	require.True(t, started && ended, "found no %q followed by %q", start, end)
	return inside
}
