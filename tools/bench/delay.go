//go:build linux

package main

import (
	"io"
	"sync"
	"time"
)

// A slab holds the bytes of many reads.
type slab [256 * kib]byte

// slabsUnderWay bounds one direction of a connection to 32 MiB: 1.6 GB/s at a delay of 20 ms.
const slabsUnderWay = 128

var slabs = sync.Pool{New: func() any { return new(slab) }}

// copyLate copies until from ends, and holds back each byte for delay.
func copyLate(to io.Writer, from io.ReadCloser, delay time.Duration) {
	type piece struct {
		data  []byte
		due   time.Time
		frees *slab // set on a slab's last piece
	}
	pieces, underWay := make(chan piece, 4096), make(chan struct{}, slabsUnderWay)
	go func() {
		defer close(pieces)
		for err := error(nil); err == nil; {
			underWay <- struct{}{}
			s := slabs.Get().(*slab)
			for free := s[:]; len(free) > 0 && err == nil; {
				var n int
				n, err = from.Read(free)
				p := piece{data: free[:n], due: time.Now().Add(delay)}
				if free = free[n:]; len(free) == 0 || err != nil {
					p.frees = s
				}
				pieces <- p
			}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
		if p.frees != nil {
			slabs.Put(p.frees)
			<-underWay
		}
	}
}
