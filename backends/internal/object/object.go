// Package object holds what the blob backends share: the check of a range,
// and the marker of a folder of objects.
package object

import "fmt"

// CheckRange refuses a read that does not lie within an object of the given size.
func CheckRange(offset int64, length int, size int64) error {
	if offset < 0 || offset > size-int64(length) {
		return fmt.Errorf("%d bytes at offset %d lie outside the object's %d bytes", length, offset, size)
	}
	return nil
}
