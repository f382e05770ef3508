//go:build azure

package bucket_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/craft-cloud/craft-cloud/backends/bucket"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

// TestAzure needs Azurite on loopback, started with AZURITE_ACCOUNTS=craft:KEY.
func TestAzure(t *testing.T) {
	address, key := os.Getenv("CRAFT_CLOUD_TEST_AZURITE"), os.Getenv("CRAFT_CLOUD_TEST_AZURITE_KEY")
	if address == "" {
		t.Skip("set CRAFT_CLOUD_TEST_AZURITE to HOST:PORT, and CRAFT_CLOUD_TEST_AZURITE_KEY")
	}
	config := func(name string) bucket.Config {
		return bucket.Config{URL: "azblob://" + name + "?protocol=http&localemu=true&domain=" + address, AccessKeyID: "craft", SecretAccessKey: key}
	}
	wantError(t, openError(t, config("absent")), core.ErrUnavailable, "the bucket does not exist")

	credential, err := container.NewSharedKeyCredential("craft", key)
	must(t, err)
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend {
		name := strings.ToLower(rand.Text())
		client, err := container.NewClientWithSharedKeyCredential("http://"+address+"/craft/"+name, credential, nil)
		must(t, err)
		_, err = client.Create(t.Context(), nil)
		must(t, err)
		return mustOpen(t, config(name))
	})
}
