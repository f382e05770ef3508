package stores

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/gofrs/flock"
)

// LockForServing keeps migrations out of the data folder, but not other servers.
func (c Choice) LockForServing() (io.Closer, error) {
	return c.lock((*flock.Flock).TryRLock, "`migrate` or `restore` is running on %s; wait for it to end")
}

// LockForMigrating keeps servers and other migrations out of the data folder.
func (c Choice) LockForMigrating() (io.Closer, error) {
	return c.lock((*flock.Flock).TryLock, "`serve` or another `migrate` or `restore` is running on %s; stop it, and any on other machines that use the same stores")
}

func (c Choice) lock(try func(*flock.Flock) (bool, error), refusal string) (io.Closer, error) {
	if err := c.makeDataDir(); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(c.cfg.DataDir, "serve.lock"), flock.SetPermissions(0o600))
	if held, err := try(lock); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !held {
		return nil, fmt.Errorf(refusal, c.cfg.DataDir)
	}
	return lock, nil
}
