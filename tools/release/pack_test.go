//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var packed = []target{{"linux", "arm64"}, {"darwin", "arm64"}, {"windows", "amd64"}}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func must(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	out, err := output(dir, nil, argv...)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(name...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}

// packStandIns packs a release whose programs are lines of text that name their target.
func packStandIns(t *testing.T) (out string) {
	t.Helper()
	need(t, "dpkg-deb")
	r := release{version: "v1.2.3-rc.1", time: time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC), source: "../..", built: t.TempDir()}
	write(t, filepath.Join(r.built, noticesName), "notices")
	for _, p := range products {
		for shell := range completionPlaces {
			write(t, r.completion(p, shell), shell)
		}
		for _, pkg := range p.programs {
			for _, target := range packed {
				write(t, r.program(target, pkg), pkg+" for "+target.String())
			}
		}
	}
	out = t.TempDir()
	if err := r.pack(packed, out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestWhatIsPacked(t *testing.T) {
	out := packStandIns(t)

	t.Run("the sums cover every file", func(t *testing.T) {
		const archives, debs, notices = 6, 2, 1
		if checked := must(t, out, "sha256sum", "--check", "--strict", "SHA256SUMS"); strings.Count(checked, "\n") != archives+debs+notices {
			t.Errorf("checked:\n%s", checked)
		}
	})
	t.Run("tar", func(t *testing.T) {
		const name = "craft-cloud-server_1.2.3-rc.1_linux_arm64"
		dir := t.TempDir()
		must(t, out, "tar", "-xpzf", name+".tar.gz", "-C", dir)
		dir = filepath.Join(dir, name)
		wantAll(t, read(t, dir, "craft-cloud-plugin-sftp"), "sftp for linux/arm64")
		wantAll(t, must(t, dir, "find", ".", "-type", "f", "-printf", `%m %P %TF\n`),
			"755 craft-cloud-server 2026-05-0", "644 "+noticesName, "644 LICENSE-MIT", "644 docs/self-hosting.md", "644 systemd/craft-cloud-server.service")

		// The archive is the image's build context.
		for line := range strings.Lines(read(t, dir, "container/Containerfile")) {
			if words := strings.Fields(line); strings.HasPrefix(line, "COPY ") && !strings.Contains(line, "--from") {
				for _, source := range words[1 : len(words)-1] {
					if !strings.HasPrefix(source, "--") {
						read(t, dir, source)
					}
				}
			}
		}
	})
	t.Run("zip", func(t *testing.T) {
		const name = "craft-cloud-agent_1.2.3-rc.1_windows_amd64"
		data := []byte(read(t, out, name+".zip"))
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		if err := os.CopyFS(dir, archive); err != nil {
			t.Fatal(err)
		}
		wantAll(t, read(t, dir, name, "craft-cloud-agent.exe"), "agent for windows/amd64")
		wantAll(t, read(t, dir, name, noticesName), "notices")
	})
	t.Run("deb", func(t *testing.T) {
		const name = "craft-cloud-server_1.2.3-rc.1_linux_arm64.deb"
		wantAll(t, must(t, out, "dpkg-deb", "--field", name), "Package: craft-cloud-server\n", "Version: 1.2.3~rc.1\n", "Architecture: arm64\n")
		dir := filepath.Join(t.TempDir(), "tree")
		must(t, out, "dpkg-deb", "--raw-extract", name, dir)
		must(t, dir, "md5sum", "--check", "--strict", "DEBIAN/md5sums")
		wantAll(t, read(t, dir, "usr/lib/craft-cloud/craft-cloud-server"), "server for linux/arm64")
		wantAll(t, read(t, dir, "usr/bin/craft-cloud-server"), "setpriv")
		listing := must(t, dir, "find", ".", "-printf", `%m %P\n`)
		wantAll(t, listing, "755 DEBIAN/postinst", "755 usr/bin/craft-cloud-plugin-sqlite", "644 usr/lib/systemd/system/craft-cloud-server.service",
			"644 usr/share/zsh/vendor-completions/_craft-cloud-server", "644 usr/share/doc/craft-cloud-server/"+noticesName)
		if strings.Contains(listing, " etc\n") || strings.Contains(listing, " var\n") {
			t.Errorf("dpkg would own, and so delete, config or data:\n%s", listing)
		}
	})
}

func TestPackingIsReproducible(t *testing.T) {
	first := read(t, packStandIns(t), "SHA256SUMS")
	defer syscall.Umask(syscall.Umask(0o077))
	t.Setenv("TZ", "Pacific/Auckland")
	if second := read(t, packStandIns(t), "SHA256SUMS"); first != second {
		t.Errorf("first:\n%s\nsecond:\n%s", first, second)
	}
}

func TestAModuleWithoutANoticeStopsTheRelease(t *testing.T) {
	program, notices := filepath.Join(t.TempDir(), "agent"), filepath.Join(t.TempDir(), noticesName)
	must(t, "../..", "go", "build", "-o", program, agent.programs[0])
	write(t, notices, "\nGo go1.26\n")
	if err := checkNotices(program, notices); err == nil || !strings.Contains(err.Error(), "which the notices lack") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreRefusedBeforeAnyBuild(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "out")
	for _, c := range []struct{ version, target, out, refusal string }{
		{"1.2.3", "", fresh, "not a version"},
		{"v1.2.3 -X a=b", "", fresh, "not a version"},
		{"v1.2.3", "plan9/amd64", fresh, "linux/arm64"},
		{"v1.2.3", "", t.TempDir(), "already there"},
	} {
		if err := run(c.version, c.target, c.out); err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
