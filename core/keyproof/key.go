package keyproof

import (
	"bytes"
	"crypto/rsa"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"
)

const (
	minRSABits = 2048
	maxRSABits = 16384

	makeAnother = "make another with `ssh-keygen -t ed25519`"
)

// ErrPrivate is how [ParseKey] refuses a private key.
var ErrPrivate = errors.New("this is a private key, which must stay secret; give the public one, whose file ends in .pub")

// ParseKey reads the text of a .pub file. Its errors quote none of it.
func ParseKey(text []byte) (key ssh.PublicKey, comment string, err error) {
	switch {
	case bytes.Contains(text, []byte("PRIVATE KEY-----")):
		return nil, "", ErrPrivate
	case bytes.HasPrefix(text, []byte("\xff\xfe")), bytes.HasPrefix(text, []byte("\xfe\xff")):
		return nil, "", errors.New("the text is UTF-16; save it as UTF-8")
	case bytes.Contains(text, []byte("PuTTY-User-Key-File")):
		return nil, "", errors.New("this is a private key of PuTTY's; export it from PuTTYgen in OpenSSH's form")
	case bytes.Contains(text, []byte("BEGIN SSH2 PUBLIC KEY")):
		return nil, "", errors.New("this key is not in OpenSSH's form; `ssh-keygen -i -f FILE` converts it")
	}
	key, comment, options, rest, err := ssh.ParseAuthorizedKey(bytes.TrimPrefix(text, []byte("\ufeff")))
	if err != nil {
		return nil, "", errors.New(`this is not an SSH key; a public one is one line, such as "ssh-ed25519 AAAA... ana@laptop"`)
	}
	if len(options) > 0 {
		return nil, "", errors.New("the key has options before it, which would not be enforced; remove them")
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(rest); err == nil {
		return nil, "", errors.New("there is more than one key here; give one at a time")
	}
	return key, comment, CheckKey(key)
}

// CheckKey says why a key cannot sign in, if it cannot.
func CheckKey(key ssh.PublicKey) error {
	switch key.Type() {
	case ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521:
		return nil
	case ssh.KeyAlgoRSA:
		if bits := rsaBits(key); bits < minRSABits || bits > maxRSABits {
			return fmt.Errorf("an RSA key must have %d to %d bits, and this one has %d; %s", minRSABits, maxRSABits, bits, makeAnother)
		}
		return nil
	}
	return fmt.Errorf("only ed25519, ecdsa and RSA keys can sign in, and this is %s; %s", key.Type(), makeAnother)
}

// rsaBits goes through the wire form, since an agent's key is of a type that hides its numbers.
func rsaBits(key ssh.PublicKey) int {
	parsed, err := ssh.ParsePublicKey(key.Marshal())
	if err != nil {
		return 0
	}
	return parsed.(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey).N.BitLen()
}
