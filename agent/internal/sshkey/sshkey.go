// Package sshkey reads the SSH keys that a user names, from files or from ssh-agent.
// Only the command line uses it, so no private key reaches a running agent.
package sshkey

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core/keyproof"
)

// maxFileBytes is several times the largest key.
const maxFileBytes = 64 << 10

// Public reads a .pub file, and refuses a private key.
func Public(path string) (key ssh.PublicKey, comment string, err error) {
	text, err := read(path)
	if err != nil {
		return nil, "", err
	}
	if key, comment, err = keyproof.ParseKey(text); err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return key, comment, nil
}

// Signer returns the key that a file stands for: a private key, or the public half of
// one in ssh-agent. The passphrase is asked for only if ssh-agent lacks the key.
func Signer(path string, askPassphrase func() (string, error)) (ssh.Signer, error) {
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	var signer ssh.Signer
	switch public, _, parseErr := keyproof.ParseKey(text); {
	case errors.Is(parseErr, keyproof.ErrPrivate):
		signer, err = fromPrivate(path, bytes.TrimPrefix(text, []byte("\ufeff")), askPassphrase)
	case parseErr != nil:
		err = parseErr
	default:
		if signer, err = fromAgent(public); err != nil {
			err = fmt.Errorf("this is a public key, and %w; give the private key's file, or load that with `ssh-add`", err)
		}
	}
	if err == nil {
		err = keyproof.CheckKey(signer.PublicKey())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer, nil
}

func fromPrivate(path string, text []byte, askPassphrase func() (string, error)) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !isLocked {
		return signer, unreadable(err)
	}
	public := locked.PublicKey
	if public == nil { // the older PEM form hides that too
		public, _, _ = Public(path + ".pub")
	}
	if public != nil {
		if signer, err := fromAgent(public); err == nil {
			return signer, nil
		}
	}
	passphrase, err := askPassphrase()
	if err != nil {
		return nil, fmt.Errorf("the key needs its passphrase: %w", err)
	}
	signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("the passphrase is wrong; try again")
	}
	return signer, unreadable(err)
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the key cannot be read (%w); if `ssh-add` can load it, do that and give its .pub file", err)
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d KiB, so it is not an SSH key", path, maxFileBytes>>10)
	}
	return text, err
}
