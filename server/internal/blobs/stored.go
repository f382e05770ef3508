package blobs

import "github.com/craft-cloud/craft-cloud/core"

// CheckStored returns the blob in a stored form, unless it is not the one that id names.
func CheckStored(id core.BlobID, stored []byte) ([]byte, error) {
	blob, err := unwrap(stored)
	if err != nil {
		return nil, err
	}
	return blob, checkHash(id, blob)
}
