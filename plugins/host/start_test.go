package host

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// ownTempDir gives plugins a folder for their sockets, which must be empty when the test ends.
func ownTempDir(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // A socket's path is too short for the test's name.
	must(t, err)
	t.TempDir() // The test's own folders go elsewhere.
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() { must(t, os.Remove(dir)) })
}

func TestAFailedStartSaysWhy(t *testing.T) {
	ownTempDir(t)
	stranger, _, err := newIdentity()
	must(t, err)
	certificate := base64.StdEncoding.EncodeToString(stranger.Certificates[0].Certificate[0])
	opening := func(how string) func(*Config) {
		return func(c *Config) { c.Options = map[string]string{"open": how} }
	}
	for _, c := range []struct {
		want    string
		command []string
		change  func(*Config)
	}{
		{want: "needs a command"},
		{want: "no such file", command: []string{filepath.Join(t.TempDir(), "missing")}},
		{want: "no such program in PATH", command: []string{"craft-cloud-plugin-missing"}},
		{want: "64 hex digits", command: as("blobs"), change: func(c *Config) { c.SHA256 = "abc" }},
		{want: "not the pinned 0000", command: as("blobs"), change: func(c *Config) { c.SHA256 = strings.Repeat("0", 64) }},
		{want: "no private folder", command: as("blobs"), change: func(c *Config) { c.Dir = "" }},
		{want: `printed "Usage: \x1b" instead of a handshake`, command: as("print", "Usage: \x1b", "")},
		{want: "instead of a handshake", command: as("print", strings.Repeat("y", maxLine))},
		{want: "(exit status 3) with no handshake, so it may not be a Craft Cloud plugin; it said: no libfoo", command: as("fail", "no libfoo")},
		{want: "version 2 of the plugin protocol and this server speaks 1; upgrade Craft Cloud", command: as("print", "1|2|unix|/s|grpc|", "")},
		{want: "does not end in a TLS certificate", command: as("print", "1|1|unix|/s|grpc", "")},
		{want: "cannot connect to it", command: as("print", "\ufeff1|1|unix|"+t.TempDir()+"/s|grpc|"+certificate+"\r", "")},
		{want: "a plugin for some other program", command: as("bare")},
		{want: "revision 0 of the blob store protocol and this server speaks 1; upgrade the plugin", command: as("bare", "0")},
		{want: "it is a metadata store, not a blob store; it belongs under [meta]", command: as("meta")},
		{want: "did not answer within 50ms", command: as("print"), change: func(c *Config) { c.limits.start = 50 * time.Millisecond }},
		{want: "cannot open its store: plugin: layout 9", command: as("blobs"), change: opening("fail")},
		{want: "it said: panic: no such luck", command: as("blobs"), change: opening("panic")},
		{want: "did not open its store within 50ms", command: as("blobs"), change: func(c *Config) {
			opening("hang")(c)
			c.limits.open = 50 * time.Millisecond
		}},
	} {
		config := newConfig(t, c.command)
		if c.change != nil {
			c.change(&config)
		}
		_, err := OpenBlobs(t.Context(), config)
		wantText(t, err, c.want)
	}
}

func TestOnlyMetadataPluginsOfRevisionOneNeedRebuilding(t *testing.T) {
	_, err := OpenMeta(t.Context(), newConfig(t, as("bare", "1", "meta")))
	wantText(t, err, "revision 1 of the metadata store protocol")
	wantText(t, err, "rebuild it against this release's SDK and add the methods")

	config := newConfig(t, as("bare", "1"))
	config.limits.exit = time.Millisecond // It does not exit when asked.
	blobs, err := OpenBlobs(t.Context(), config)
	must(t, err)
	wantText(t, blobs.Close(), "it was killed")
}

func TestAPluginMustListenOnThisMachine(t *testing.T) {
	for address, local := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "0.0.0.0:1": false, "192.0.2.1:1": false, "nas:1": false} {
		_, err := checkHandshake("1|1|tcp|" + address + "|grpc|")
		if strings.Contains(err.Error(), "it listens on") == local {
			t.Errorf("for %s the error is %v", address, err)
		}
	}
}

func TestAFailedOpenKeepsItsMeaning(t *testing.T) {
	config := newConfig(t, as("blobs"))
	config.Options = map[string]string{"open": "fail"}
	if _, err := OpenBlobs(t.Context(), config); !errors.Is(err, core.ErrNewerFormat) {
		t.Errorf("the error is %v, want ErrNewerFormat", err)
	}
}

func TestAStartCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := OpenBlobs(ctx, newConfig(t, as("print"))); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the error is %v, want the context's", err)
	}
}

// TestEachSideChecksTheOthersCertificate plays the host by hand, to a plugin that it started.
func TestEachSideChecksTheOthersCertificate(t *testing.T) {
	own, certificate, err := newIdentity()
	must(t, err)
	stranger, _, err := newIdentity()
	must(t, err)
	network, address, trusted := startByHand(t, certificate)
	talk := func(client *tls.Config, trustPlugin bool) error {
		client = client.Clone()
		if client.NextProtos = []string{"h2"}; trustPlugin {
			client.RootCAs = trusted
		}
		conn, err := tls.Dial(network, address, client)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
		return err
	}
	must(t, talk(own, true))
	wantText(t, talk(stranger, true), "remote error: tls")
	wantText(t, talk(own, false), "failed to verify certificate")
}

func startByHand(t *testing.T, hostCertificate string) (network, address string, trusted *x509.CertPool) {
	command := as("blobs")
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(inheritedEnv(), "CRAFT_CLOUD_PLUGIN=store", "PLUGIN_CLIENT_CERT="+hostCertificate)
	lifeline, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { must(t, errors.Join(lifeline.Close(), cmd.Wait())) })

	var line string
	_, err = fmt.Fscanln(stdout, &line)
	must(t, err)
	fields := strings.Split(line, "|")
	der, err := base64.RawStdEncoding.DecodeString(fields[5])
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	trusted = x509.NewCertPool()
	trusted.AddCert(certificate)
	return fields[2], fields[3], trusted
}
