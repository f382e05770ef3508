// Package datadir says where each system keeps a user's application data.
package datadir

import (
	"os"
	"path/filepath"
	"runtime"
)

// For returns the folder for the named application. It does not make it.
func For(application string) (string, error) {
	base, err := base()
	return filepath.Join(base, application), err
}

func base() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LOCALAPPDATA%, which does not roam to other machines
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
