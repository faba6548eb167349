//go:build !linux

package grow

const hugePage = 2 << 20

func preferHugePages([]byte) {}
