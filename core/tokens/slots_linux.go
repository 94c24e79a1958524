package tokens

import (
	"syscall"
	"unsafe"
)

// newSlots puts the slots on one huge page, where the system allows it. On small
// pages, filling them takes 512 page faults, and most lookups miss the TLB.
func newSlots() *[slotCount]key {
	const size = unsafe.Sizeof([slotCount]key{}) // that of a huge page, which must start at a multiple of it
	memory, err := syscall.Mmap(-1, 0, int(2*size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return new([slotCount]key)
	}
	page := memory[-uintptr(unsafe.Pointer(&memory[0]))%size:][:size]
	_ = syscall.Madvise(page, syscall.MADV_HUGEPAGE) // only a hint
	return (*[slotCount]key)(unsafe.Pointer(&page[0]))
}
