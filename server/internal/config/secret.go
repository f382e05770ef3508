package config

import (
	"errors"
	"fmt"
	"strings"
)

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
	}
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
	path := resolve(dir, s.file)
	text, err := readFile(path)
	if err != nil {
		// Not wrapped, or it would pass for the absence of the config file itself.
		return errors.New(s.key + "_file: " + err.Error())
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return fmt.Errorf("%s_file: %s is UTF-16; save it as UTF-8", s.key, path)
	}
	if *s.value = strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\r\n"); *s.value == "" {
		return fmt.Errorf("%s_file: %s is empty", s.key, path)
	}
	return nil
}
