package keyproof

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core/api"
)

var statement = api.Statement{Challenge: "C", Username: "ana", Server: "https://nas.example", Certificate: "ab"}

// signedText is spelt out, since other programs write it.
const signedText = "craft-cloud sign-in 1\nchallenge=C\nusername=ana\nserver=https://nas.example\ncertificate=ab\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keygen(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip(err)
	}
	cmd := exec.Command("ssh-keygen", args...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), []string{} // and so no ssh-agent
	output, err := cmd.Output()
	must(t, err)
	return string(output)
}

type keyFiles struct{ path, private, public string }

func generate(t *testing.T, kind ...string) keyFiles {
	path := filepath.Join(t.TempDir(), "id")
	keygen(t, "", append([]string{"-q", "-N", "", "-C", "ana at home", "-f", path, "-t"}, kind...)...)
	private, err := os.ReadFile(path)
	must(t, err)
	public, err := os.ReadFile(path + ".pub")
	must(t, err)
	return keyFiles{path, string(private), string(public)}
}

func TestAgreesWithOpenSSH(t *testing.T) {
	for _, kind := range [][]string{{"ed25519"}, {"ecdsa"}, {"ecdsa", "-b", "521"}, {"rsa", "-b", "2048"}} {
		key := generate(t, kind...)
		signer, err := ssh.ParsePrivateKey([]byte(key.private))
		must(t, err)
		ours, err := Sign(statement, signer)
		must(t, err)
		must(t, os.WriteFile(key.path+".sig", []byte(ours.Signature), 0o600))
		keygen(t, signedText, "-Y", "check-novalidate", "-n", Namespace, "-s", key.path+".sig")

		theirs := api.Proof{Statement: statement, Signature: keygen(t, signedText, "-Y", "sign", "-n", Namespace, "-f", key.path)}
		if by, err := Verify(theirs); err != nil || !bytes.Equal(by.Marshal(), signer.PublicKey().Marshal()) {
			t.Errorf("%v: %v", kind, err)
		}
		theirs.Signature = keygen(t, signedText, "-Y", "sign", "-n", "git", "-f", key.path)
		if _, err := Verify(theirs); err == nil {
			t.Errorf("%v: a signature for git passes", kind)
		}
	}
}

type withSHA1 struct{ ssh.AlgorithmSigner }

func (s withSHA1) SignWithAlgorithm(_ io.Reader, data []byte, _ string) (*ssh.Signature, error) {
	return s.AlgorithmSigner.SignWithAlgorithm(rand.Reader, data, ssh.KeyAlgoRSA)
}

func TestWeakOrAmbiguousProofs(t *testing.T) {
	signer, err := ssh.ParsePrivateKey([]byte(generate(t, "rsa", "-b", "2048").private))
	must(t, err)
	weak, err := Sign(statement, withSHA1{signer.(ssh.AlgorithmSigner)})
	must(t, err)
	if _, err := Verify(weak); err == nil {
		t.Error("RSA with SHA-1 passes")
	}
	if _, err := Sign(api.Statement{Challenge: "C\nusername=ana\nserver=https://nas.example"}, signer); err == nil {
		t.Error("a challenge that names another server is signed")
	}
}

func TestParseKey(t *testing.T) {
	key := generate(t, "ed25519")
	for _, text := range []string{key.public, "\ufeff" + strings.ReplaceAll(key.public, "\n", "\r\n"), "# mine\n\n " + key.public + "\n"} {
		if _, comment, err := ParseKey([]byte(text)); err != nil || comment != "ana at home" {
			t.Errorf("%q: got %q, %v", text, comment, err)
		}
	}
	keygen(t, "", "-q", "-s", key.path, "-I", "ana", key.path+".pub")
	certificate, err := os.ReadFile(key.path + "-cert.pub")
	must(t, err)
	for text, saying := range map[string]string{
		"":                                      "not an SSH key",
		key.private:                             "private key",
		key.public + key.private:                "private key",
		key.public + key.public:                 "more than one",
		`from="192.0.2.7" ` + key.public:        "options",
		"\xff\xfes\x00":                         "UTF-16",
		"PuTTY-User-Key-File-3: ssh-ed25519":    "PuTTY",
		keygen(t, "", "-e", "-f", key.path):     "ssh-keygen -i",
		generate(t, "rsa", "-b", "1024").public: "this one has 1024",
		string(certificate):                     "only ed25519",
	} {
		if _, _, err := ParseKey([]byte(text)); err == nil || !strings.Contains(err.Error(), saying) {
			t.Errorf("%.30q: got %v, want %q", text, err, saying)
		}
	}
}
