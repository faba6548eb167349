// Package atomicfile writes a file so that it appears whole or not at all,
// even if the process or the machine stops midway.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// File is a file being written. Its bytes go to a hidden temporary file beside
// the path, and reach the path only on Commit. Writes are not buffered.
type File struct {
	file     *os.File
	path     string // as the caller gave it, for messages
	target   string // what Commit replaces; empty when writing in place
	writeErr error
	closed   bool
}

// Create starts writing path. A file that is already there keeps its contents
// until Commit, and its permissions after. A symbolic link to a file is
// followed. A device or a pipe, which cannot be replaced, is written in place.
// Temporary files that killed processes left in the folder are removed.
func Create(path string) (*File, error) {
	f := &File{path: path, target: path}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		f.target = resolved
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		f.target = ""
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, f.describe(err)
		}
		return f, nil
	}

	// os.CreateTemp would ignore the umask.
	mode := fs.FileMode(0o666)
	if exists {
		mode = old.Mode().Perm()
	}
	sweep(filepath.Dir(f.target))
	f.file, err = createTemp(filepath.Dir(f.target), mode)
	if err != nil {
		return nil, f.describe(err)
	}
	if exists {
		_ = f.file.Chmod(mode) // some file systems have no permissions to keep
	}
	return f, nil
}

var tempName = regexp.MustCompile(`^\.weir-[A-Z2-7]{12}\.tmp$`)

func createTemp(dir string, mode fs.FileMode) (*os.File, error) {
	for {
		file, err := os.OpenFile(filepath.Join(dir, ".weir-"+rand.Text()[:12]+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		// Another's sweep may have come between creating and locking.
		if lock(file) {
			if _, err := os.Lstat(file.Name()); !errors.Is(err, fs.ErrNotExist) {
				return file, nil
			}
		}
		_ = file.Close()
	}
}

// sweep removes the temporary files that killed processes left in a folder. A
// failure only leaves them there.
func sweep(dir string) {
	d, err := os.Open(dir)
	if err != nil {
		return
	}
	names, _ := d.Readdirnames(0)
	_ = d.Close()
	for _, name := range names {
		if tempName.MatchString(name) {
			removeUnused(filepath.Join(dir, name))
		}
	}
}

// Write implements io.Writer. After a failed write, Commit fails too.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	if err != nil {
		f.writeErr = f.describe(err)
		return n, f.writeErr
	}
	return n, nil
}

// Commit syncs what was written, puts it at the path and closes the file.
func (f *File) Commit() error {
	if f.closed {
		return f.describe(fs.ErrClosed)
	}
	if f.writeErr != nil {
		return errors.Join(f.writeErr, f.Close())
	}
	f.closed = true
	if f.target == "" {
		return f.describe(f.file.Close())
	}
	err := f.file.Sync()
	if err == nil {
		err = replace(f.file, f.target)
	} else {
		_ = f.file.Close()
	}
	if err != nil {
		return errors.Join(f.describe(err), f.removeTemp())
	}
	return f.describe(syncDir(filepath.Dir(f.target)))
}

// Close discards what was written, leaving the path as it was. After Commit it
// does nothing, so it can be deferred.
func (f *File) Close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	return f.describe(errors.Join(f.file.Close(), f.removeTemp()))
}

// removeTemp allows for a sweep's having done it.
func (f *File) removeTemp() error {
	if f.target == "" {
		return nil
	}
	if err := os.Remove(f.file.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// describe names the caller's path in err, in place of the temporary one.
func (f *File) describe(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("write %s: %w", f.path, err)
}

// syncDir makes a rename in dir durable.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
