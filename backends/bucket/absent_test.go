//go:build !gcs && !azure

package bucket

import (
	"strings"
	"testing"
)

func TestMissingProviderNamesItsTag(t *testing.T) {
	for url, words := range map[string]string{"gs://craft": "-tags gcs", "azblob://craft": "-tags azure"} {
		if err := Check(Config{URL: url}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: the error is %v, want %q", url, err, words)
		}
	}
}
