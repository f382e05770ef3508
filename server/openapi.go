package server

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var openAPI []byte

func describeAPI(c *call) error {
	c.describe("application/yaml", int64(len(openAPI)))
	c.sendStatus(http.StatusOK)
	_, err := c.Write(openAPI)
	return err
}
