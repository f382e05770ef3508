package host

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// findProgram returns the path of a program that can be run, and that matches its pin if it has one.
func findProgram(name, pin string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("there is no such program in PATH; give its full path")
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("there is no such file; check the command")
	case errors.Is(err, syscall.EISDIR):
		return "", errors.New("it is a folder; name the program in it")
	case errors.Is(err, fs.ErrPermission):
		return "", errors.New("it is not executable by this user; check its permissions (chmod +x) and those of its folders")
	case err != nil || pin == "":
		return path, err
	}
	return path, checkPin(path, pin)
}

func checkPin(path, pin string) error {
	want, err := hex.DecodeString(pin)
	if err != nil || len(want) != sha256.Size {
		return fmt.Errorf("sha256 must be 64 hex digits, as sha256sum prints them, not %q", pin)
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("check its sha256: %w", err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return fmt.Errorf("check its sha256: %w", err)
	}
	if has := hash.Sum(nil); !bytes.Equal(has, want) {
		return fmt.Errorf("it was not run, because its SHA-256 is %x and not the pinned %x; if you replaced it on purpose, change sha256", has, want)
	}
	return nil
}

// cannotRun explains why a file that findProgram accepted did not start.
func cannotRun(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is not a program for this system and processor, nor a script with a #! line")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the interpreter or loader that it names is missing; in a script, check the #! line and its line ending")
	}
	return err
}
