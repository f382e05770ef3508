package pages

import "syscall" //nolint:depguard // only for memory

const hugePage = 2 << 20

// emptied are buffers with no memory behind them. Their addresses stay mapped, so
// that a library which is slow to let go of one reads zeros and does not crash.
var emptied []*Buffer

func allocate() *Buffer {
	if buf, found := pop(&emptied); found {
		return buf
	}
	mapped, err := syscall.Mmap(-1, 0, Size+hugePage, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		panic("out of memory: " + err.Error()) // as make would
	}
	buf := (*Buffer)(mapped[-address(mapped)%hugePage:])
	_ = syscall.Madvise(buf[:], syscall.MADV_HUGEPAGE) // only advice
	return buf
}

func free(buf *Buffer) {
	_ = syscall.Madvise(buf[:], syscall.MADV_DONTNEED) // the memory stays ours if it fails
	emptied = append(emptied, buf)
}
