//go:build !windows

package agent

import (
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

func makeOwnFolder(path string) error { return private.MkdirAll(path) }

func followLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }
