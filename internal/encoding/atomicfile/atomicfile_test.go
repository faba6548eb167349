package atomicfile_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/encoding/atomicfile"
)

func start(t *testing.T, path, text string) *atomicfile.File {
	t.Helper()
	f, err := atomicfile.Create(path)
	require.NoError(t, err)
	_, err = io.WriteString(f, text)
	require.NoError(t, err)
	return f
}

func requireOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestFileAppearsOnCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	f := start(t, path, "new")
	require.NoFileExists(t, path)
	require.NoError(t, f.Commit())
	require.NoError(t, f.Close())
	requireOnly(t, path, "new")
}

func TestCloseKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	f := start(t, path, "new")
	require.NoError(t, f.Close())
	require.ErrorIs(t, f.Commit(), fs.ErrClosed)
	requireOnly(t, path, "old")
}

func TestLinkAndPermissionsSurvive(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	if err := os.Symlink(path, link); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	require.NoError(t, start(t, link, "new").Commit())
	requireOnly(t, path, "new")
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
}

func TestErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "missing", "out")
	_, err := atomicfile.Create(path)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, path)

	_, err = atomicfile.Create(dir)
	require.ErrorContains(t, err, dir)
}

func TestAbandonedTemporaryFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	inUse := start(t, filepath.Join(dir, "a"), "a")
	abandoned, users := filepath.Join(dir, ".weir-ABCDEFGH2345.tmp"), filepath.Join(dir, ".weir-notes.tmp")
	require.NoError(t, os.WriteFile(abandoned, nil, 0o600))
	require.NoError(t, os.WriteFile(users, nil, 0o600))
	require.NoError(t, start(t, filepath.Join(dir, "b"), "b").Commit())
	require.NoFileExists(t, abandoned)
	require.FileExists(t, users)
	require.NoError(t, inUse.Commit())
}
