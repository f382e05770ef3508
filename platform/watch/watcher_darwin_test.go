package watch

import (
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestContract(t *testing.T) {
	fstest.Watcher(t, func(t *testing.T) (func() (core.Watcher, error), fstest.User) {
		if strings.HasSuffix(t.Name(), "of_any_length") {
			t.Skip("FSEvents stops at paths of 1,024 bytes")
		}
		root := t.TempDir()
		return func() (core.Watcher, error) { return New(root) }, fstest.OnDisk(t, root)
	})
}
