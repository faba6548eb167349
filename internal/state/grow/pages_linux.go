package grow

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// preferHugePages spares a large table most of its page faults and TLB misses. It is
// only advice, which a kernel without transparent huge pages refuses.
func preferHugePages(memory []byte) {
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % hugePage)
	_ = unix.Madvise(memory[skip:][:(len(memory)-skip)&^(hugePage-1)], unix.MADV_HUGEPAGE)
}
