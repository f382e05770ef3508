package poll

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
)

func TestContractWithPermissionsAndVolumes(t *testing.T) {
	fstest.Sandboxed(t, func() { TestContract(t) })
}
