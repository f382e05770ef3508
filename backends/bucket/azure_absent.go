//go:build !azure

package bucket

import "errors"

func newAzure(location, Config) (service, error) {
	return nil, errors.New("this program was built without Azure Blob Storage; build it with -tags azure")
}
