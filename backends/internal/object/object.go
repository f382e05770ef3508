// Package object holds what the blob backends share: the checks of their arguments,
// and the marker of a folder of objects.
package object

import (
	"fmt"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// ValidKey reports whether key has the form that [core.Key] describes.
func ValidKey(key core.Key) bool {
	for segment := range strings.SplitSeq(string(key), "/") {
		if segment == "" || strings.ContainsFunc(segment, forbidden) {
			return false
		}
	}
	return true
}

func forbidden(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-'
}

// CheckKey refuses a key that is not valid.
func CheckKey(key core.Key) error {
	if !ValidKey(key) {
		return fmt.Errorf("%q is not a key: use a-z, 0-9 and hyphens, in segments joined by slashes", key)
	}
	return nil
}

// CheckRange refuses a read that does not lie within an object of the given size.
func CheckRange(offset int64, length int, size int64) error {
	if offset < 0 || offset > size-int64(length) {
		return fmt.Errorf("%d bytes at offset %d lie outside the object's %d bytes", length, offset, size)
	}
	return nil
}
