package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/host"
)

// asPlugin is the argument that makes the test binary the plugin.
const asPlugin = "as-plugin"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == asPlugin {
		main()
	}
	m.Run()
}

func start(t *testing.T, config host.Config) (core.MetaStore, error) {
	config.Command = []string{os.Args[0], asPlugin}
	return host.OpenMeta(t.Context(), config)
}

func mustStart(t *testing.T, config host.Config) core.MetaStore {
	t.Helper()
	store, err := start(t, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func TestConformance(t *testing.T) {
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore {
		t.Parallel()
		return mustStart(t, host.Config{Dir: t.TempDir()})
	})
}

func TestConformanceOfTwoProcesses(t *testing.T) {
	storetest.SharedMetaStore(t, func(t *testing.T) [2]core.MetaStore {
		t.Parallel()
		config := host.Config{Dir: t.TempDir(), Scratch: true}
		return [2]core.MetaStore{mustStart(t, config), mustStart(t, config)}
	})
}

func TestPathIsUsedUnlessScratch(t *testing.T) {
	for _, scratch := range []bool{false, true} {
		dir, path := t.TempDir(), filepath.Join(t.TempDir(), "real.db")
		mustStart(t, host.Config{Dir: dir, Options: map[string]string{"path": path}, Scratch: scratch})
		_, atPath := os.Stat(path)
		_, inDir := os.Stat(filepath.Join(dir, "meta.db"))
		if (atPath == nil) == scratch || (inDir == nil) != scratch {
			t.Errorf("with scratch %v, at the path: %v; in the folder: %v", scratch, atPath, inDir)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for name, want := range map[string]string{"pth": `no option "pth"`, "path": "must be absolute"} {
		_, err := start(t, host.Config{Dir: t.TempDir(), Options: map[string]string{name: "meta.db"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s the error is %v, want %q", name, err, want)
		}
	}
}

func TestRunByHandItSaysWhatItIs(t *testing.T) {
	output, err := exec.Command(os.Args[0], asPlugin).CombinedOutput()
	for _, want := range []string{"a metadata store plugin for Craft Cloud", "[meta]", "plugin test meta -- "} {
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("it ended with %v and printed %q, want a failure and %q", err, output, want)
		}
	}
}
