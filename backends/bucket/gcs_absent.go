//go:build !gcs

package bucket

import "errors"

func newGCS(location, Config) (service, error) {
	return nil, errors.New("this program was built without Google Cloud Storage; build it with -tags gcs")
}
