package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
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

func start(t *testing.T, options map[string]string) (*host.Blobs, error) {
	return host.OpenBlobs(t.Context(), host.Config{Command: []string{os.Args[0], asPlugin}, Options: options, Dir: t.TempDir()})
}

func mustStart(t *testing.T, options map[string]string) core.BlobBackend {
	t.Helper()
	backend, err := start(t, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	})
	return backend
}

func TestConformance(t *testing.T) {
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend { return mustStart(t, sftptest.Options(t)) })
}

func TestFirstStartShowsTheFingerprint(t *testing.T) {
	options := sftptest.Options(t)
	fingerprint := options["host_key"]
	delete(options, "host_key")
	if _, err := start(t, options); err == nil || !strings.Contains(err.Error(), fingerprint) {
		t.Errorf("the error is %v, want it to show %s", err, fingerprint)
	}
}

func TestOutageIsRetryable(t *testing.T) {
	server := sftptest.Start(t, "")
	backend := mustStart(t, server.Options)
	server.Stop()
	if err := backend.Get(t.Context(), "absent", 0, nil); !errors.Is(err, core.ErrUnavailable) {
		t.Errorf("the error is %v, want %v", err, core.ErrUnavailable)
	}
}
