//go:build !linux

package tokens

func newSlots() *[slotCount]key { return new([slotCount]key) }
