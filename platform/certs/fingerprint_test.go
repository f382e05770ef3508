package certs_test

import (
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/platform/certs"
)

// abc is the published SHA-256 of "abc".
const (
	abc        = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	abcInPairs = "BA:78:16:BF:8F:01:CF:EA:41:41:40:DE:5D:AE:22:23:B0:03:61:A3:96:17:7A:9C:B4:10:FF:61:F2:00:15:AD"
)

func TestFingerprint(t *testing.T) {
	if got := certs.Fingerprint([]byte("abc")); got != abc {
		t.Errorf("got %s", got)
	}
}

func TestParseFingerprint(t *testing.T) {
	for _, text := range []string{
		abc, strings.ToUpper(abc), " " + abc + "\r\n", "sha256:" + abc, "SHA256: " + abc,
		abcInPairs, strings.ReplaceAll(abcInPairs, ":", " "),
		"SHA256 Fingerprint=" + abcInPairs, "sha256 Fingerprint=" + abcInPairs + "\n",
	} {
		if got, err := certs.ParseFingerprint(text); err != nil || got != abc {
			t.Errorf("ParseFingerprint(%q) = %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "sha256:", abc[1:], abc[2:], abc + "00", "g" + abc[1:], "SHA1 Fingerprint=" + abcInPairs[:59]} {
		if got, err := certs.ParseFingerprint(text); err == nil {
			t.Errorf("ParseFingerprint(%q) = %q", text, got)
		}
	}
}
