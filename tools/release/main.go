// Command release makes everything that is published for a version: archives for
// each system, Debian packages, and their checksums. Run it at the top of a clone:
//
//	go run ./tools/release v1.2.3
//
// It needs git and dpkg-deb. One commit gives the same bytes each time, given the
// same Go and dpkg. The script trial, beside this file, installs and runs the result.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// versionForm leaves out what Debian would order differently from Go.
var versionForm = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z]+(\.[0-9A-Za-z]+)*)?$`)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "", "the new `DIR` to fill (default dist/VERSION)")
	only := flag.String("target", "", "make only this `OS/ARCH`, such as linux/amd64")
	flag.Usage = func() {
		log.Print("Usage: go run ./tools/release [-out DIR] [-target OS/ARCH] VERSION")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if *out == "" {
		*out = filepath.Join("dist", flag.Arg(0))
	}
	if err := run(flag.Arg(0), *only, *out); err != nil {
		log.Fatal("release: ", err)
	}
}

func run(version, only, out string) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("%q is not a version such as v1.2.3 or v1.2.3-rc.1", version)
	}
	chosen := slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return only != "" && t.String() != only })
	if len(chosen) == 0 {
		return fmt.Errorf("there is no target %q; choose from %v", only, targets)
	}
	if _, err := os.Lstat(out); err == nil {
		return fmt.Errorf("%s is already there; delete it, or name another with -out", out)
	}
	if _, err := exec.LookPath("dpkg-deb"); err != nil && slices.ContainsFunc(chosen, target.hasDebs) {
		return errors.New("the Debian packages need dpkg-deb; install dpkg")
	}
	work, err := os.MkdirTemp("", "craft-cloud-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	r, err := prepare(version, work)
	if err != nil {
		return err
	}
	for _, t := range chosen {
		log.Print("building ", t)
		if err := r.build(t); err != nil {
			return err
		}
	}
	if err := r.pack(chosen, out); err != nil {
		return err
	}
	log.Printf("%s is in %s", version, out)
	return nil
}

// output runs a program in dir, with env added to this one's environment.
func output(dir string, env []string, argv ...string) ([]byte, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return out, nil
}
