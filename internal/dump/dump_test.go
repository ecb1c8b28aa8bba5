package dump

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/fault"
)

func TestStagesAreNumberedFiles(t *testing.T) {
	root := filepath.Join(t.TempDir(), "new")
	t.Setenv(variable, root)
	f := Start("program")
	f.Write("graph", func() string { return "one" })
	f.Sub("gradient").Write("fuse", func() string { return "two" })
	for pattern, want := range map[string]string{"01-graph.txt": "one", "02-gradient/01-fuse.txt": "two"} {
		paths, err := filepath.Glob(filepath.Join(root, "*-program", pattern))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		got, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestNothingIsComputedUnlessWanted(t *testing.T) {
	t.Setenv(variable, "")
	assert.NotPanics(t, func() { Start("program").Sub("gradient").Write("fuse", func() string { panic("wanted") }) })
}

func TestAFolderThatCannotBeMadeIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv(variable, file)
	err := func() (err error) {
		defer fault.Catch(&err)
		Start("program").Write("graph", func() string { return "" })
		return nil
	}()
	assert.ErrorContains(t, err, "AD_DUMP: mkdir "+file)
}
