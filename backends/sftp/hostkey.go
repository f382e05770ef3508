package sftp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// pin says which host keys are the server's. The zero pin knows none.
type pin struct {
	option  string
	matches func(host string, remote net.Addr, key ssh.PublicKey) bool
}

var fingerprintForm = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]{43}`)

func parsePin(hostKey, knownHosts string) (pin, error) {
	switch {
	case hostKey != "" && knownHosts != "":
		return pin{}, errors.New("give the option host_key or known_hosts, not both")
	case hostKey != "":
		return pinKeys(hostKey)
	case knownHosts != "":
		return pinKnownHosts(knownHosts)
	}
	return pin{}, nil
}

// pinKeys reads fingerprints and public key lines, as ssh-keygen and ssh-keyscan print them.
func pinKeys(text string) (pin, error) {
	fingerprints := fingerprintForm.FindAllString(text, -1)
	for line := range strings.Lines(text) {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			fingerprints = append(fingerprints, ssh.FingerprintSHA256(key))
		}
	}
	if len(fingerprints) == 0 {
		return pin{}, errors.New(`the option host_key must be a fingerprint ("SHA256:...") or a public key ("ssh-ed25519 AAAA..."); ` +
			"leave it out to be shown the server's")
	}
	return pin{"host_key", func(_ string, _ net.Addr, key ssh.PublicKey) bool {
		return slices.Contains(fingerprints, ssh.FingerprintSHA256(key))
	}}, nil
}

func pinKnownHosts(file string) (pin, error) {
	if !filepath.IsAbs(file) {
		return pin{}, errors.New("the option known_hosts must be the absolute path of a file")
	}
	check, err := readKnownHosts(file)
	if err != nil {
		return pin{}, fmt.Errorf("the option known_hosts: %w", err)
	}
	return pin{"known_hosts", func(host string, remote net.Addr, key ssh.PublicKey) bool {
		return check(host, remote, key) == nil
	}}, nil
}

// readKnownHosts drops a BOM by way of a copy, since package knownhosts takes only files.
func readKnownHosts(file string) (ssh.HostKeyCallback, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	text, hasBOM := bytes.CutPrefix(text, []byte("\ufeff"))
	if !hasBOM {
		return knownhosts.New(file)
	}
	clean, err := os.CreateTemp("", "known_hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(clean.Name())
	_, err = clean.Write(text)
	if err := errors.Join(err, clean.Close()); err != nil {
		return nil, err
	}
	return knownhosts.New(clean.Name())
}

// refuse explains that none of the keys a server has shown is known.
func (p pin) refuse(shown []ssh.PublicKey) error {
	const confirm = "on the SFTP server itself, run `for f in /etc/ssh/ssh_host_*.pub; do ssh-keygen -lf $f; done`"
	first := ssh.FingerprintSHA256(shown[0])
	if p.matches == nil {
		return fmt.Errorf("the SFTP server's host key is not confirmed yet. It shows %s %s. To confirm it, %s; "+
			"if that prints the same, set the option host_key = %q", shown[0].Type(), first, confirm, first)
	}
	return fmt.Errorf("no host key of the SFTP server matches the option %s, so nothing was sent to it. It shows %s %s. "+
		"Another machine may be posing as it: %s, and change %[1]s only if that prints the same", p.option, shown[0].Type(), first, confirm)
}

// unknownKey ends a handshake before any credential is sent.
type unknownKey struct{ key ssh.PublicKey }

func (e unknownKey) Error() string { return "unknown host key " + ssh.FingerprintSHA256(e.key) }

// hostKeyAlgorithms returns those we accept, the ones for a type of key first.
func hostKeyAlgorithms(preferred string) []string {
	all := []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	rank := func(algorithm string) int {
		if keyTypeOf(algorithm) == preferred {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

func keyTypeOf(algorithm string) string {
	if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
		return ssh.KeyAlgoRSA
	}
	return algorithm
}
