package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	programs      = []string{"./agent/cmd/...", "./server/cmd/...", "./plugins/cmd/..."}
	systems       = []string{"linux", "darwin", "windows"}
	architectures = []string{"amd64", "arm64"}

	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying)`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents|copyright)`)
)

// module is someone else's code, with the legal texts that cover its linked packages.
type module struct {
	path, version string
	texts         map[string][]byte // by their path in the module
}

// listedPackage is the part of go list's answer that matters here.
type listedPackage struct {
	ImportPath string
	Module     *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// linked returns every module that a program links, for any target and any of the sets of tags.
func linked(root string, tagSets ...string) ([]module, error) {
	packages := map[string]listedPackage{}
	for _, system := range systems {
		for _, architecture := range architectures {
			for _, tags := range tagSets {
				if err := list(packages, root, system, architecture, tags); err != nil {
					return nil, err
				}
			}
		}
	}
	modules := map[string]module{}
	for _, p := range packages {
		if p.Module == nil || p.Module.Main {
			continue
		}
		m, ok := modules[p.Module.Path]
		if !ok {
			m = module{p.Module.Path, p.Module.Version, map[string][]byte{}}
			modules[m.path] = m
		}
		if err := m.readTexts(p.Module.Dir, "."+strings.TrimPrefix(p.ImportPath, m.path)); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(modules), func(a, b module) int { return strings.Compare(a.path, b.path) }), nil
}

func list(into map[string]listedPackage, root, system, architecture, tags string) error {
	env := []string{"GOOS=" + system, "GOARCH=" + architecture, "CGO_ENABLED=0"}
	out, err := goCommand(root, env, append([]string{"list", "-deps", "-json=ImportPath,Module", "-tags=" + tags}, programs...)...)
	if err != nil {
		return err
	}
	for answers := json.NewDecoder(bytes.NewReader(out)); answers.More(); {
		var p listedPackage
		if err := answers.Decode(&p); err != nil {
			return err
		}
		into[p.ImportPath] = p
	}
	return nil
}

// goItself stands for the runtime and the standard library.
func goItself(root string) (module, error) {
	out, err := goCommand(root, nil, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return module{}, err
	}
	version, dir, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	m := module{"Go", version, map[string][]byte{}}
	if err := m.readTexts(dir, "."); err != nil {
		return m, err
	}
	if len(m.texts) == 0 {
		return m, fmt.Errorf("%s lacks Go's LICENSE; use Go as its makers ship it", dir)
	}
	return m, nil
}

// readTexts reads a package's folder and each one above it, since code that was
// copied into a module keeps its own licence beside it.
func (m module) readTexts(moduleDir, folder string) error {
	folder = path.Clean(folder)
	entries, err := os.ReadDir(filepath.Join(moduleDir, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || path.Ext(name) == ".go" || !licenceName.MatchString(name) && !noticeName.MatchString(name) {
			continue
		}
		if m.texts[path.Join(folder, name)], err = os.ReadFile(filepath.Join(moduleDir, folder, name)); err != nil {
			return err
		}
	}
	if folder == "." {
		return nil
	}
	return m.readTexts(moduleDir, path.Dir(folder))
}

func goCommand(dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return out, nil
}
