package server

import (
	"net/url"

	"github.com/craft-cloud/craft-cloud/core/api"
)

func parseQuery(rawQuery string) (url.Values, error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "the query string is malformed: %v", err)
	}
	return values, nil
}
