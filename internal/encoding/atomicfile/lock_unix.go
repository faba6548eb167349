//go:build unix && !aix && !solaris

package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// lock marks a temporary file as in use until it is closed or the process ends. It
// reports false if another has marked it.
func lock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// removeUnused removes a temporary file, unless it is in use or that cannot be told.
func removeUnused(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
	_ = file.Close()
}

// replace renames the file while it is still open, and so marked.
func replace(file *os.File, target string) error {
	return errors.Join(os.Rename(file.Name(), target), file.Close())
}
