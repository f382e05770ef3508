package sftp

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
	"github.com/craft-cloud/craft-cloud/core"
)

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return key, signer
}

// pinsOf returns every way to pin a key.
func pinsOf(t *testing.T, options map[string]string, key ssh.PublicKey) map[string]map[string]string {
	line := knownhosts.Line([]string{net.JoinHostPort(options["host"], options["port"])}, key)
	file := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(file, []byte(line+"\r\n"), 0o600))
	must(t, os.WriteFile(file+"-bom", []byte("\ufeff"+line+"\r\n"), 0o600))
	return map[string]map[string]string{
		"fingerprint": with(options, "host_key", ssh.FingerprintSHA256(key)),
		"public key":  with(options, "host_key", string(ssh.MarshalAuthorizedKey(key))),
		"ssh-keyscan": with(options, "host_key", "# a comment\n"+line),
		"known_hosts": with(options, "host_key", "", "known_hosts", file),
		"with a BOM":  with(options, "host_key", "", "known_hosts", file+"-bom"),
	}
}

func TestAnyHostKeyCanBePinned(t *testing.T) {
	server := sftptest.Start(t, "")
	for _, key := range server.HostKeys {
		for form, options := range pinsOf(t, server.Options, key) {
			t.Run(key.Type()+" by "+form, func(t *testing.T) {
				if got := keyTypeOf(hostKeyAlgorithms(mustOpen(t, options).keyType)[0]); got != key.Type() {
					t.Errorf("the next connection asks for %s first", got)
				}
			})
		}
	}
}

func TestUnknownHostKeyIsRefused(t *testing.T) {
	server := sftptest.Start(t, "")
	actual := ssh.FingerprintSHA256(server.HostKeys[0])
	_ = wantRefusal(t, with(server.Options, "host_key", ""), "not confirmed", `host_key = "`+actual, "ssh-keygen -lf")

	_, other := newKey(t)
	for form, options := range pinsOf(t, server.Options, other.PublicKey()) {
		if err := wantRefusal(t, options, "no host key of the SFTP server matches", actual); errors.Is(err, core.ErrUnavailable) {
			t.Errorf("a wrong %s passes for an outage: %v", form, err)
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	server := sftptest.Start(t, "")
	mustOpen(t, with(server.Options, "private_key", "\ufeff"+strings.ReplaceAll(server.Options["private_key"], "\n", "\r\n")))

	locked, err := ssh.MarshalPrivateKeyWithPassphrase(server.UserKey, "", []byte("open sesame"))
	must(t, err)
	options := with(server.Options, "private_key", string(pem.EncodeToMemory(locked)))
	mustOpen(t, with(options, "passphrase", "open sesame"))
	_ = wantRefusal(t, options, "give the option passphrase")
	_ = wantRefusal(t, with(options, "passphrase", "open barley"), "does not unlock")

	other, _ := newKey(t)
	block, err := ssh.MarshalPrivateKey(other, "")
	must(t, err)
	wantError(t, wantRefusal(t, with(options, "private_key", string(pem.EncodeToMemory(block)))), errSignIn)
}

// passwordServer stands in for sshd, which takes only the passwords of the machine's own accounts.
func passwordServer(t *testing.T, config *ssh.ServerConfig) map[string]string {
	_, hostKey := newKey(t)
	config.AddHostKey(hostKey)
	port := listen(t, func(socket net.Conn) {
		_, channels, _, err := ssh.NewServerConn(socket, config)
		if err != nil {
			return
		}
		for offer := range channels {
			if channel, requests, err := offer.Accept(); err == nil {
				_ = (<-requests).Reply(true, nil)
				if server, err := sftp.NewServer(channel); err == nil {
					_ = server.Serve()
				}
			}
		}
	})
	return map[string]string{
		"host": "127.0.0.1", "port": port, "user": "ana", "path": filepath.ToSlash(t.TempDir()), "flush": "none",
		"host_key": ssh.FingerprintSHA256(hostKey.PublicKey()), "password": " hunter2 ",
	}
}

func TestPasswords(t *testing.T) {
	var offered atomic.Int32
	check := func(answers ...string) error {
		offered.Add(1)
		if !slices.Equal(answers, []string{" hunter2 "}) {
			return errors.New("wrong")
		}
		return nil
	}
	for name, config := range map[string]*ssh.ServerConfig{
		"plain": {PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return nil, check(string(password))
		}},
		"prompted": {KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password:"}, []bool{false})
			return nil, check(answers...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			options := passwordServer(t, config)
			mustOpen(t, options)

			offered.Store(0)
			_, other := newKey(t)
			_ = wantRefusal(t, with(options, "host_key", ssh.FingerprintSHA256(other.PublicKey())), "no host key")
			if offered.Load() != 0 {
				t.Error("the password went to a server with the wrong host key")
			}

			settings, err := parseOptions(with(options, "password", "wrong"))
			must(t, err)
			pool := newPool(&settings.dialer, 1)
			defer pool.close()
			for range 3 {
				wantError(t, pool.do(t.Context(), func(*conn) error { return nil }), errSignIn)
			}
			if offered.Load() != 1 {
				t.Errorf("a refused password was offered %d times", offered.Load())
			}
		})
	}
}
