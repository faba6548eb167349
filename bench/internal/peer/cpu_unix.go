//go:build unix

package peer

import (
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
