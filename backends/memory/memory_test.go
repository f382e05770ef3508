package memory_test

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestConformance(t *testing.T) {
	storetest.BlobBackend(t, func(*testing.T) core.BlobBackend { return memory.New() })
}
