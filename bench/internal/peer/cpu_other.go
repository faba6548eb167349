//go:build !unix

package peer

import "time"

func cpuTime() time.Duration { panic("CPU time is measured only on Unix") }
