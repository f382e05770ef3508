package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// pack fills out from what was built. SHA256SUMS comes last, so only a whole release has one.
func (r release) pack(targets []target, out string) error {
	notices, err := os.ReadFile(filepath.Join(r.built, noticesName))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(out, noticesName), notices, plain); err != nil {
		return err
	}
	for _, t := range targets {
		for _, p := range products {
			if err := r.writeArchive(out, p, t); err != nil {
				return err
			}
			if !t.hasDebs() {
				continue
			}
			if err := r.writeDeb(out, p, t); err != nil {
				return err
			}
		}
	}
	return writeSums(out)
}

// fileName is the name of an archive or a package, without its extension.
func (r release) fileName(p product, t target) string {
	return strings.Join([]string{p.name, strings.TrimPrefix(r.version, "v"), t.os, t.arch}, "_")
}

func writeSums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, plain)
}
