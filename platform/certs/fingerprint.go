// Package certs names a TLS certificate by its fingerprint, in the one form that
// the server shows and the agent pins.
package certs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// Fingerprint returns the SHA-256 of a DER certificate, in lower-case hex.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// ParseFingerprint returns the form that [Fingerprint] gives of one that was typed
// or pasted: in either case, with colons or spaces, after "sha256:" or after
// OpenSSL's "SHA256 Fingerprint=".
func ParseFingerprint(text string) (string, error) {
	digits := strings.ToLower(strings.Join(strings.Fields(text), ""))
	digits = strings.TrimPrefix(digits, "sha256fingerprint=")
	digits = strings.TrimPrefix(digits, "sha256:")
	digits = strings.ReplaceAll(digits, ":", "")
	if sum, err := hex.DecodeString(digits); err != nil || len(sum) != sha256.Size {
		return "", errors.New("not a SHA-256 fingerprint, which is 64 hex digits; copy the whole of the one that the server shows")
	}
	return digits, nil
}
