package config

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

const fileSuffix = "_file"

// secret is a key whose value may instead be in the file that KEY_file names.
type secret struct {
	key   string
	value *string
	file  string
}

func (c *Config) secrets() []secret {
	return []secret{
		{"tls.cert", &c.TLS.Cert, c.TLS.CertFile},
		{"tls.key", &c.TLS.Key, c.TLS.KeyFile},
		{"tls.acme.ca", &c.TLS.ACME.CA, c.TLS.ACME.CAFile},
		{"metrics.token", &c.Metrics.Token, c.Metrics.TokenFile},
		{"meta.url", &c.Meta.URL, c.Meta.URLFile},
		{"blobs.url", &c.Blobs.URL, c.Blobs.URLFile},
		{"blobs.access_key_id", &c.Blobs.AccessKeyID, c.Blobs.AccessKeyIDFile},
		{"blobs.secret_access_key", &c.Blobs.SecretAccessKey, c.Blobs.SecretAccessKeyFile},
		{"blobs.session_token", &c.Blobs.SessionToken, c.Blobs.SessionTokenFile},
	}
}

// secretKey matches the keys that may hold a secret, also in the wrong table.
var secretKey = regexp.MustCompile(`(?i)options|(url|key|key_id|token|password|command|_file)$`)

// withoutSecrets keeps the decoder from quoting a secret that it could not read.
func withoutSecrets(err error) error {
	mistake, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return err
	}
	if secretKey.MatchString(mistake.LastKey) && !strings.HasPrefix(mistake.Message, errOptions.Error()) {
		return fmt.Errorf("line %d, at or after %s, is not valid TOML or sets a key twice; text goes in single quotes", mistake.Position.Line, mistake.LastKey)
	}
	return err
}

func (s secret) read(dir string) error {
	if s.file == "" {
		return nil
	}
	if *s.value != "" {
		return fmt.Errorf("%s and %[1]s_file are both set; keep one", s.key)
	}
	if err := CheckPath(s.key+"_file", s.file); err != nil {
		return err
	}
	text, err := readText(resolve(dir, s.file))
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		// The path is left out, as it may be the secret itself. The cause is not
		// wrapped, or it would pass for the absence of the config file.
		return fmt.Errorf("%s_file names no file that can be read (%s); give a path, which may be relative to %s, or put the value itself in %[1]s",
			s.key, unread.Err.Error(), dir)
	} else if err != nil {
		return fmt.Errorf("%s_file: %w", s.key, err)
	}
	*s.value = text
	return nil
}

// readText leaves out what an editor adds around a file's text.
func readText(path string) (string, error) {
	text, err := tomlfile.Read(path)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "", fmt.Errorf("%s is UTF-16; save it as UTF-8", path)
	}
	if text = strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\r\n"); text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
