package sftp

import (
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/internal/object/objectbench"
	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
)

func BenchmarkLoopback(b *testing.B) { objectbench.Run(b, mustOpen(b, sftptest.Options(b))) }

func BenchmarkRoundTrip40ms(b *testing.B) {
	l := link{delay: 20 * time.Millisecond}
	objectbench.Run(b, mustOpen(b, l.before(b, sftptest.Options(b))))
}
