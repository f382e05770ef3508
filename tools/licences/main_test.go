package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// The classifier knows a licence by its standard header as well as by its text.
const (
	mpl = `This Source Code Form is subject to the terms of the Mozilla Public License, v. 2.0.
If a copy of the MPL was not distributed with this file, You can obtain one at http://mozilla.org/MPL/2.0/.`
	gpl = `This program is free software: you can redistribute it and/or modify it under the terms of the
GNU General Public License as published by the Free Software Foundation, either version 3 of the License,
or (at your option) any later version.`
	rider = `
None of the above applies to a company, or to anyone who is paid for their work. They must
buy a subscription from the authors for each machine, and renew it before the end of every year.`
)

func mit(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repository, "LICENSE-MIT"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// product makes a repository whose server has a file, named importer, that links
// the package inner of a module with the given texts.
func product(t *testing.T, modulePath, importer, tags string, texts map[string]string) string {
	t.Helper()
	const program = "package main\nfunc main() {}\n"
	files := map[string]string{
		"go.mod":                   "module example.com/product\ngo 1.26\nrequire " + modulePath + " v1.2.3\nreplace " + modulePath + " => ./dep\n",
		"agent/cmd/a/main.go":      program,
		"plugins/cmd/p/main.go":    program,
		"server/cmd/s/main.go":     program,
		"server/cmd/s/" + importer: tags + "\n\npackage main\nimport _ \"" + modulePath + "/inner\"\n",
		"dep/go.mod":               "module " + modulePath + "\n",
		"dep/inner/inner.go":       "package inner\n",
	}
	for name, text := range texts {
		files["dep/"+name] = text
	}
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestCheck(t *testing.T) {
	type texts = map[string]string
	const dep, yamux = "example.com/dep", "github.com/hashicorp/yamux"
	mit := mit(t)
	for _, c := range []struct {
		name, module, importer, tags string
		texts                        texts
		refusal                      string
	}{
		{"permissive", dep, "use.go", "", texts{"LICENSE": mit}, ""},
		{"copyleft", dep, "use.go", "", texts{"COPYING": gpl}, "holds GPL-3.0"},
		{"copyleft on one target", dep, "use_windows_arm64.go", "", texts{"LICENSE": gpl}, "holds GPL-3.0"},
		{"copyleft behind a tag", dep, "use.go", "//go:build azure", texts{"LICENSE": gpl}, "holds GPL-3.0"},
		{"copyleft in tests alone", dep, "use_test.go", "", texts{"LICENSE": gpl}, ""},
		{"copyleft beside a linked package", dep, "use.go", "", texts{"LICENSE": mit, "inner/LICENSE": gpl}, "inner/LICENSE"},
		{"copyleft beside another package", dep, "use.go", "", texts{"LICENSE": mit, "other/LICENSE": gpl}, ""},
		{"MPL with an exception", yamux, "use.go", "", texts{"LICENSE": mpl}, ""},
		{"MPL without one", dep, "use.go", "", texts{"LICENSE": mpl}, "holds MPL-2.0"},
		{"an exception is for one licence", yamux, "use.go", "", texts{"LICENSE": gpl}, "holds GPL-3.0"},
		{"further conditions", dep, "use.go", "", texts{"LICENSE": mit + rider}, "not known"},
		{"a reviewed file that changed", "modernc.org/memory", "use.go", "", texts{"LICENSE": mit, "LICENSE-LOGO": rider}, "not known"},
		{"no licence", dep, "use.go", "", texts{"NOTICE": "Made by us."}, "has no licence"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			err := run(io.Discard, product(t, c.module, c.importer, c.tags, c.texts), false)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got the error %v, want %q", err, c.refusal)
			}
		})
	}
}

func TestNoticesHoldEveryTextAndGoItself(t *testing.T) {
	mit := mit(t)
	root := product(t, "example.com/dep", "use_darwin.go", "", map[string]string{"LICENSE": mit, "inner/NOTICE.txt": "Made by us."})
	var notices strings.Builder
	if err := run(&notices, root, true); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\nexample.com/dep v1.2.3\n", mit, "Made by us.", "\nGo go1.", "The Go Authors"} {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
}
