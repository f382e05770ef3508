package sftp

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

var optionNames = []string{
	"host", "port", "user", "path", "host_key", "known_hosts",
	"private_key", "passphrase", "password", "flush", "connections", "timeout",
}

// settings are options that have been checked.
type settings struct {
	dialer
	root                     string
	flushFiles, flushFolders bool
	connections              int
}

func parseOptions(options map[string]string) (s settings, err error) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(optionNames, name) {
			return s, fmt.Errorf("there is no option %q; the options are %s", name, strings.Join(optionNames, ", "))
		}
	}
	text := func(name string) string { return strings.TrimSpace(strings.TrimPrefix(options[name], "\ufeff")) }
	for _, name := range []string{"host", "user", "path"} {
		if text(name) == "" {
			return s, fmt.Errorf("the option %s is missing; host, user and path are all needed", name)
		}
	}
	// SFTP knows no ~, but a relative path starts at the user's home.
	s.user, s.root = text("user"), path.Clean(strings.TrimPrefix(text("path"), "~/"))

	if s.address, err = parseAddress(text("host"), cmp.Or(text("port"), "22")); err != nil {
		return s, err
	}
	if s.connections, err = strconv.Atoi(cmp.Or(text("connections"), "4")); err != nil || s.connections < 1 || s.connections > 32 {
		return s, errors.New("the option connections must be a number from 1 to 32")
	}
	if s.timeout, err = time.ParseDuration(cmp.Or(text("timeout"), "60s")); err != nil || s.timeout < time.Second {
		return s, errors.New(`the option timeout must be a second or more, written like "90s"`)
	}
	switch cmp.Or(text("flush"), "all") {
	case "all":
		s.flushFiles, s.flushFolders = true, true
	case "files":
		s.flushFiles = true
	case "none":
	default:
		return s, errors.New(`the option flush must be "all", "files" or "none"`)
	}
	if s.pin, err = parsePin(text("host_key"), text("known_hosts")); err != nil {
		return s, err
	}
	s.auth, err = parseAuth(text("private_key"), options["passphrase"], options["password"])
	return s, err
}

func parseAddress(host, port string) (string, error) {
	host = strings.Trim(host, "[]")
	if _, err := netip.ParseAddr(host); err != nil && strings.ContainsAny(host, ":/@ \r\n") {
		return "", errors.New("the option host must be only a name or an address; user, port and path are options of their own")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", errors.New("the option port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}

func parseAuth(privateKey, passphrase, password string) ([]ssh.AuthMethod, error) {
	var methods []ssh.AuthMethod
	if privateKey != "" {
		signer, err := parsePrivateKey([]byte(privateKey), passphrase)
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if password != "" {
		// Many servers take a password only as the answer to a prompt.
		answer := func(_, _ string, prompts []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(prompts)), nil
		}
		methods = append(methods, ssh.Password(password), ssh.KeyboardInteractive(answer))
	}
	if len(methods) == 0 {
		return nil, errors.New("there is nothing to sign in with; give the option private_key_file or password")
	}
	return methods, nil
}

func parsePrivateKey(key []byte, passphrase string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(key)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return nil, errors.New("the private key is encrypted; give the option passphrase")
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(passphrase))
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("the option passphrase does not unlock the private key")
	}
	if err != nil {
		return nil, fmt.Errorf("the option private_key is not the text of an OpenSSH or PEM private key (%w); "+
			"to name the key's file, use private_key_file", err)
	}
	return signer, nil
}
