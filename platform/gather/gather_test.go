package gather_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/gather"
)

type sink struct {
	net.Conn
	sync.Mutex
	got    []byte
	writes int
	err    error
}

func (s *sink) Write(data []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	s.got, s.writes = append(s.got, data...), s.writes+1
	return len(data), s.err
}

func (s *sink) has(want []byte) bool {
	s.Lock()
	defer s.Unlock()
	return bytes.Equal(s.got, want)
}

func TestRecordsArriveInOrderInFewWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain, source := &sink{}, rand.NewChaCha8([32]byte{})
		conn := gather.Conn(plain)
		var sent []byte
		write := func(size int) {
			record := make([]byte, size)
			_, _ = source.Read(record)
			if n, err := conn.Write(record); n != size || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, size, err)
			}
			sent = append(sent, record...)
		}
		for range 100 {
			write(16<<10 + 22)
		}
		if write(100); !plain.has(sent) || plain.writes > 8 {
			t.Errorf("after a short record, %d of %d bytes have gone in %d writes", len(plain.got), len(sent), plain.writes)
		}
		write(16 << 10)
		write(1 << 20)
		write(16 << 10)
		if time.Sleep(5 * time.Millisecond); !plain.has(sent) {
			t.Error("a last full record was never sent")
		}
	})
}

func TestALateFailureIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain := &sink{err: net.ErrClosed}
		conn := gather.Conn(plain)
		_, _ = conn.Write(make([]byte, 16<<10))
		time.Sleep(5 * time.Millisecond)
		if _, err := conn.Write(make([]byte, 16<<10)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("the next write gave %v", err)
		}
	})
}
