package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const versionVariable = "github.com/craft-cloud/craft-cloud/platform/console.version"

type target struct{ os, arch string }

var targets = []target{
	{"linux", "amd64"}, {"linux", "arm64"},
	{"darwin", "amd64"}, {"darwin", "arm64"},
	{"windows", "amd64"}, {"windows", "arm64"},
}

func (t target) String() string { return t.os + "/" + t.arch }

func (t target) hasDebs() bool { return t.os == "linux" }

// programName is the name of the file that a main package is built into.
func (t target) programName(pkg string) string {
	if t.os == "windows" {
		return path.Base(pkg) + ".exe"
	}
	return path.Base(pkg)
}

// release is one version in the making.
type release struct {
	version string
	time    time.Time // the commit's, which every packed file gets
	source  string    // the commit's files
	built   string    // the notices, the completions, and a folder of programs for each target
}

// prepare makes, in work, all that the targets share.
func prepare(version, work string) (release, error) {
	r := release{version: version, source: filepath.Join(work, "source"), built: work}
	var err error
	if r.time, err = export(r.source); err != nil {
		return r, err
	}
	notices, err := output(filepath.Join(r.source, "tools/licences"), nil, "go", "run", "-trimpath", ".", "-notices")
	if err != nil {
		return r, err
	}
	if err := os.WriteFile(filepath.Join(r.built, noticesName), notices, 0o644); err != nil {
		return r, err
	}
	return r, r.writeCompletions()
}

// export copies out the last commit, so that no stray or ignored file is released, and returns its time.
func export(to string) (time.Time, error) {
	changes, err := output(".", nil, "git", "status", "--porcelain", "--untracked-files=no")
	if err != nil {
		return time.Time{}, err
	} else if len(changes) > 0 {
		return time.Time{}, errors.New("a release is made of the last commit, and there are changes since; commit them first")
	}
	if _, err := output(".", nil, "git", "-c", "core.autocrlf=false", "checkout-index", "--all", "--prefix="+to+"/"); err != nil {
		return time.Time{}, err
	}
	stamp, err := output(".", nil, "git", "log", "-1", "--no-show-signature", "--format=%ct")
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(string(stamp)), 10, 64)
	return time.Unix(seconds, 0).UTC(), err
}

func (r release) writeCompletions() error {
	host := target{runtime.GOOS, runtime.GOARCH}
	if err := r.build(host); err != nil {
		return err
	}
	for _, p := range products {
		for shell := range completionPlaces {
			script, err := output(r.built, nil, r.program(host, p.programs[0]), "completion", shell)
			if err != nil {
				return err
			}
			if err := os.WriteFile(r.completion(p, shell), script, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r release) build(t target) error {
	// The last four keep the maintainer's own settings out of the programs.
	env := []string{"GOOS=" + t.os, "GOARCH=" + t.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off"}
	for _, p := range products {
		for _, pkg := range p.programs {
			_, err := output(r.source, env, "go", "build", "-trimpath", "-buildvcs=false",
				"-ldflags=-s -w -X "+versionVariable+"="+r.version, "-o", r.program(t, pkg), pkg)
			if err != nil {
				return err
			}
			if err := checkNotices(r.program(t, pkg), filepath.Join(r.built, noticesName)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNotices holds the notices against what the linker says that it used.
func checkNotices(program, noticesFile string) error {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return err
	}
	notices, err := os.ReadFile(noticesFile)
	if err != nil {
		return err
	}
	for _, m := range info.Deps {
		if !bytes.Contains(notices, []byte("\n"+m.Path+" "+m.Version+"\n")) {
			return fmt.Errorf("%s links %s, which the notices lack; add its program or target to tools/licences", program, m.Path)
		}
	}
	return nil
}

func (r release) program(t target, pkg string) string {
	return filepath.Join(r.built, t.os, t.arch, t.programName(pkg))
}

func (r release) completion(p product, shell string) string {
	return filepath.Join(r.built, p.name+"."+shell)
}
