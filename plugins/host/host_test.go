package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

// The metadata suites run in plugins/cmd/craft-cloud-plugin-sqlite.
func TestBlobConformance(t *testing.T) {
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend {
		t.Parallel()
		config := newConfig(t, as("blobs"))
		config.Options = map[string]string{"open": "memory"}
		return openBlobs(t, config)
	})
}

func TestSecretsReachThePluginOnlyAsOptions(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "of-the-server")
	config := newConfig(t, as("blobs"))
	config.Options = map[string]string{"password": "for-the-plugin"}
	err := openBlobs(t, config).Delete(t.Context(), "tell")
	wantText(t, err, "map[password:for-the-plugin]")
	wantText(t, err, `"PATH=`)
	if told := err.Error(); strings.Count(told, "for-the-plugin") != 1 || strings.Contains(told, "of-the-server") {
		t.Errorf("the plugin's arguments, environment and options are %s", told)
	}
}

func TestAPluginsWordsAreInert(t *testing.T) {
	config := newConfig(t, as("blobs"))
	log := record(&config)
	blobs := openBlobs(t, config)
	const inert = `one\ntwo\r\x1b[2J\u202e`
	wantText(t, blobs.Delete(t.Context(), "shout"), "failed "+inert)
	must(t, blobs.Close())

	text := log.String()
	for _, want := range []string{": logged " + inert, ": printed one\n", `: two\r\x1b[2J\u202e`, ": 7\n", "unfinished", "closed the store"} {
		if !strings.Contains(text, want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	if strings.ContainsAny(text, "\r\x1b\u202e") || strings.Contains(text, "in detail") {
		t.Errorf("the log has raw control characters, or an entry below its level")
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "[") || len(line) > 2*maxLine+100 {
			t.Errorf("the log has a line of %d bytes: %.80q", len(line), line)
		}
	}
}

func TestClose(t *testing.T) {
	t.Run("ends the process, and can be repeated", func(t *testing.T) {
		blobs := openBlobs(t, newConfig(t, as("blobs")))
		p := blobs.plugin.awaitProcess(t)
		must(t, errors.Join(blobs.Close(), blobs.Close()))
		if !p.cmd.ProcessState.Success() {
			t.Errorf("the plugin ended with %v", p.cmd.ProcessState)
		}
		wantText(t, blobs.Delete(t.Context(), "a"), "is closed")
	})
	t.Run("says why the store did not close", func(t *testing.T) {
		config := newConfig(t, as("blobs"))
		config.Options = map[string]string{"close": "fail"}
		wantText(t, openBlobs(t, config).Close(), "the tape is stuck")
	})
	t.Run("kills a plugin that stays", func(t *testing.T) {
		config := newConfig(t, bareCommand)
		config.limits.exit, config.limits.betweenPings = 50*time.Millisecond, time.Hour
		wantText(t, openBlobs(t, config).Close(), "did not exit within 50ms")
	})
}

func TestThePluginOutlivesTheContextOfItsStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	blobs, err := OpenBlobs(ctx, newConfig(t, as("blobs")))
	cancel()
	must(t, err)
	must(t, errors.Join(blobs.Put(t.Context(), "a", nil), blobs.Close()))
}

func BenchmarkBlobs(b *testing.B) {
	config := newConfig(b, as("blobs"))
	config.Options, config.limits = map[string]string{"open": "memory"}, defaultLimits
	blobs := openBlobs(b, config)
	for _, size := range []int{1, 2 << 20, 32 << 20} {
		data := make([]byte, size)
		b.Run(fmt.Sprint("put/", size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				must(b, blobs.Put(b.Context(), "pack", data))
			}
		})
		b.Run(fmt.Sprint("get/", size), func(b *testing.B) {
			b.SetBytes(int64(size))
			must(b, blobs.Put(b.Context(), "pack", data))
			for b.Loop() {
				must(b, blobs.Get(b.Context(), "pack", 0, data))
			}
		})
	}
	b.Run("delete", func(b *testing.B) {
		for b.Loop() {
			must(b, blobs.Delete(b.Context(), "absent"))
		}
	})
}
