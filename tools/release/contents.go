package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

const noticesName = "THIRD-PARTY-NOTICES.txt"

// product is what goes in one archive or package. Its first program bears its name.
type product struct {
	name     string
	programs []string
}

var (
	agent  = product{"craft-cloud-agent", []string{"./agent/cmd/craft-cloud-agent"}}
	server = product{"craft-cloud-server", []string{
		"./server/cmd/craft-cloud-server", "./plugins/cmd/craft-cloud-plugin-sftp", "./plugins/cmd/craft-cloud-plugin-sqlite",
	}}
	products = []product{agent, server}
)

// completionPlaces says where Debian's shells look for a program's completions.
var completionPlaces = map[string]string{
	"bash": "usr/share/bash-completion/completions/%s",
	"fish": "usr/share/fish/vendor_completions.d/%s.fish",
	"zsh":  "usr/share/zsh/vendor-completions/_%s",
}

const (
	plain      fs.FileMode = 0o644
	executable fs.FileMode = 0o755
)

// file has a mode of its own, so that the maintainer's umask does not count.
type file struct {
	data []byte
	mode fs.FileMode
}

// contents gathers files by their path in an archive or package, and keeps the first error.
type contents struct {
	files map[string]file
	err   error
}

// add takes a file, or all the files below a folder.
func (c *contents) add(name string, mode fs.FileMode, source ...string) {
	if c.err != nil {
		return
	}
	top := filepath.Join(source...)
	c.err = filepath.WalkDir(top, func(found string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(found)
		c.files[path.Join(name, filepath.ToSlash(found[len(top):]))] = file{data, mode}
		return err
	})
}

func (r release) papers(dir string) *contents {
	c := &contents{files: map[string]file{}}
	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "craft-cloud.toml.example", "docs"} {
		c.add(path.Join(dir, name), plain, r.source, name)
	}
	c.add(path.Join(dir, noticesName), plain, r.built, noticesName)
	return c
}

func (r release) archiveContents(p product, t target) (map[string]file, error) {
	c := r.papers(".")
	for _, pkg := range p.programs {
		c.add(t.programName(pkg), executable, r.program(t, pkg))
	}
	if p.name == server.name && t.os == "linux" {
		c.add("systemd", plain, r.source, "tools/release/systemd")
		c.add("container", plain, r.source, "tools/release/container")
	}
	return c.files, c.err
}

func (r release) debContents(p product, t target) (map[string]file, error) {
	doc := "usr/share/doc/" + p.name
	c := r.papers(doc)
	c.add(doc+"/copyright", plain, r.source, "tools/release/deb/copyright")
	c.add("DEBIAN", executable, r.source, "tools/release/deb", p.name)
	for _, pkg := range p.programs {
		c.add("usr/bin/"+t.programName(pkg), executable, r.program(t, pkg))
	}
	for shell, place := range completionPlaces {
		c.add(fmt.Sprintf(place, p.name), plain, r.completion(p, shell))
	}
	if p.name == server.name {
		c.files["usr/lib/craft-cloud/"+p.name] = c.files["usr/bin/"+p.name]
		c.add("usr/bin/"+p.name, executable, r.source, "tools/release/deb/launcher")
		c.add("usr/lib/systemd/system/craft-cloud-server.service", plain, r.source, "tools/release/systemd/craft-cloud-server.service")
		c.add("usr/share/craft-cloud/craft-cloud.toml", plain, r.source, "tools/release/systemd/craft-cloud.toml")
	}
	return c.files, c.err
}
