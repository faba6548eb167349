//go:build !unix || aix || solaris

package atomicfile

import (
	"os"
	"runtime"
)

func lock(*os.File) bool { return true }

// removeUnused relies on Windows' refusing to remove a file that is open.
func removeUnused(path string) {
	if runtime.GOOS == "windows" {
		_ = os.Remove(path)
	}
}

func replace(file *os.File, target string) error {
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}
