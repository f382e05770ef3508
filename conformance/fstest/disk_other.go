//go:build !linux

package fstest

import (
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
)

func (diskUser) MakePipe(core.Path) error     { return errors.ErrUnsupported }
func (diskUser) Mount(core.Path, int64) error { return errors.ErrUnsupported }
func (diskUser) Unmount(core.Path) error      { return errors.ErrUnsupported }
