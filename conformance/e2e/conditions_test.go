//go:build linux

package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core/names"
)

// conditions are the commands that must hold now, or after "eventually" soon.
var conditions = map[string]func(*rig, []string) error{
	"same":   (*rig).same,
	"holds":  (*rig).holds,
	"reads":  (*rig).reads,
	"status": (*rig).status,
	"logged": (*rig).logged,
	"intact": (*rig).intact,
}

// eventually CONDITION ARGS... waits for a condition to hold.
func (r *rig) eventually(args []string) {
	r.await(func() error { return conditions[args[0]](r, args[1:]) })
}

func (r *rig) await(condition func() error) {
	deadline := time.Now().Add(patience)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			r.Fatalf("%v", err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// same DIR DIR: two folders have the same names, bytes, exec bits and file times.
func (r *rig) same(args []string) error {
	first, err1 := r.describe(args[0])
	second, err2 := r.describe(args[1])
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	if diff := cmp.Diff(first, second); diff != "" {
		return fmt.Errorf("-%s +%s:\n%s", args[0], args[1], diff)
	}
	return nil
}

func (r *rig) describe(dir string) (map[string]string, error) {
	entries := map[string]string{}
	err := r.walk(dir, func(path string, info fs.FileInfo, data []byte) error {
		if entries[path] = "folder"; !info.IsDir() {
			entries[path] = fmt.Sprintf("%d bytes, %.6x, exec %t, %v", len(data), sha256.Sum256(data), info.Mode()&0o100 != 0, info.ModTime())
		}
		return nil
	})
	return entries, err
}

// walk visits all that the user sees in a folder.
func (r *rig) walk(dir string, visit func(path string, info fs.FileInfo, data []byte) error) error {
	folder := os.DirFS(r.MkAbs(dir))
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == names.Private {
			return fs.SkipDir
		}
		var data []byte
		info, err := entry.Info()
		if err == nil && !entry.IsDir() {
			data, err = fs.ReadFile(folder, path)
		}
		if err != nil {
			return err
		}
		return visit(path, info, data)
	})
}

// reads FILE WANTED: a file is there, with the bytes of another.
func (r *rig) reads(args []string) error {
	got, err := os.ReadFile(r.MkAbs(args[0]))
	if diff := cmp.Diff(r.ReadFile(args[1]), string(got)); err == nil && diff != "" {
		err = fmt.Errorf("-%s +%s:\n%s", args[1], args[0], diff)
	}
	return err
}

// holds DIR COUNT: a folder has that many files, at any depth.
func (r *rig) holds(args []string) error {
	count := 0
	err := r.walk(args[0], func(_ string, info fs.FileInfo, _ []byte) error {
		if !info.IsDir() {
			count++
		}
		return nil
	})
	if err == nil && strconv.Itoa(count) != args[1] {
		err = fmt.Errorf("%s holds %d files", args[0], count)
	}
	return err
}

// status MACHINE REGEXP...: the machine's `status --json` matches each.
func (r *rig) status(args []string) error {
	output, err := r.command(args[0], "status", "--json").CombinedOutput()
	for _, pattern := range args[1:] {
		err = errors.Join(err, match(pattern, string(output)))
	}
	return err
}

// logged NAME REGEXP: the program that was last started there has written a match.
func (r *rig) logged(args []string) error { return match(args[1], r.ReadFile(args[0]+".log")) }

func match(pattern, text string) error {
	if !regexp.MustCompile(pattern).MatchString(text) {
		return fmt.Errorf("no match for %s in:\n%s", pattern, text)
	}
	return nil
}
