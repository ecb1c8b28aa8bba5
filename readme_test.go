package ad_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestReadme runs the README's first program. Its comment gives the output.
func TestReadme(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command")
	}
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	source := between(t, strings.ReplaceAll(string(readme), "\r\n", "\n"), "```go\n", "```")
	file := filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))

	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), "go", "run", file)
	run.Stderr = &stderr
	out, err := run.Output()
	require.NoError(t, err, stderr.String())
	require.Equal(t, between(t, source, "// prints ", "\n")+"\n", string(out))
}

func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, started := strings.Cut(text, start)
	inside, _, ended := strings.Cut(rest, end)
	require.True(t, started && ended, "found no %q followed by %q", start, end)
	return inside
}
