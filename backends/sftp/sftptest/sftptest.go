// Package sftptest runs OpenSSH's sshd on loopback for one test, with keys of its
// own. It reads nothing from ~/.ssh or the machine's SSH settings.
package sftptest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Options starts a server and returns the options of an empty store on it.
// With no sshd it skips the test, or fails it if CRAFT_CLOUD_REQUIRE_BACKENDS is set.
func Options(t testing.TB) map[string]string {
	t.Helper()
	return Start(t, "").Options
}

// Server starts an sshd for each connection, as inetd does, so it needs no fixed port.
type Server struct {
	Options  map[string]string
	HostKeys []ssh.PublicKey // Ed25519, ECDSA and RSA
	UserKey  crypto.Signer

	command []string
	running sync.WaitGroup

	mu      sync.Mutex
	down    bool
	sockets map[*net.TCPConn]bool
}

// Making an RSA key is slow.
var rsaKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// Start is [Options] for tests that disturb the server. The flags are sftp-server's.
func Start(t testing.TB, flags string) *Server {
	t.Helper()
	sshd, dir := findSSHD(t), t.TempDir()
	write := func(name string, content []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	_, userKey, err := ed25519.GenerateKey(nil)
	must(t, err)
	userPublic, userPrivate := encode(t, userKey)
	s := &Server{UserKey: userKey, sockets: map[*net.TCPConn]bool{}, command: []string{
		sshd, "-i", "-E", filepath.Join(dir, "log"), "-f", os.DevNull,
		"-o", fmt.Sprintf("AuthorizedKeysFile=%q", write("authorized", ssh.MarshalAuthorizedKey(userPublic))),
		"-o", "Subsystem=sftp internal-sftp " + flags,
		"-o", "StrictModes=no", "-o", "PermitUserRC=no", "-o", "AuthenticationMethods=publickey",
	}}
	for i, key := range hostKeys(t) {
		public, private := encode(t, key)
		s.HostKeys = append(s.HostKeys, public)
		s.command = append(s.command, "-h", write(fmt.Sprint("host", i), private))
	}
	account, err := user.Current()
	must(t, err)
	s.Options = map[string]string{
		"host": "127.0.0.1", "user": account.Username, "path": t.TempDir(),
		"host_key": ssh.FingerprintSHA256(s.HostKeys[0]), "private_key": string(userPrivate),
	}

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	s.Options["port"] = fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	s.running.Go(func() {
		for socket, err := listener.AcceptTCP(); err == nil; socket, err = listener.AcceptTCP() {
			s.running.Go(func() { s.serve(t, socket) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		s.Stop()
		s.running.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("sshd's log:\n%s", log)
		}
	})
	return s
}

// Stop ends every sshd, and drops new connections until Resume.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = true
	for socket := range s.sockets {
		_, _ = socket.CloseWrite(), socket.CloseRead() // Close would leave sshd's copy open.
	}
}

// Resume undoes Stop.
func (s *Server) Resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}

func (s *Server) serve(t testing.TB, socket *net.TCPConn) {
	defer socket.Close()
	s.mu.Lock()
	down := s.down
	s.sockets[socket] = true
	s.mu.Unlock()
	if down {
		return
	}
	file, err := socket.File()
	if err != nil {
		t.Error(err)
		return
	}
	defer file.Close()
	sshd := exec.Command(s.command[0], s.command[1:]...)
	sshd.Stdin, sshd.Stdout = file, file
	if err := sshd.Start(); err != nil {
		t.Error(err)
		return
	}
	_ = sshd.Wait() // It exits with an error whenever a client just hangs up.
}

func findSSHD(t testing.TB) string {
	t.Helper()
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd, err = exec.LookPath("/usr/sbin/sshd")
	}
	if err != nil || runtime.GOOS == "windows" {
		const reason = "OpenSSH's sshd is not installed; run the tests through tools/services"
		if os.Getenv("CRAFT_CLOUD_REQUIRE_BACKENDS") != "" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // As root, Debian's sshd needs this folder to drop its rights in.
	}
	return sshd
}

func hostKeys(t testing.TB) []crypto.Signer {
	_, first, err := ed25519.GenerateKey(nil)
	must(t, err)
	second, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	third, err := rsaKey()
	must(t, err)
	return []crypto.Signer{first, second, third}
}

func encode(t testing.TB, key crypto.Signer) (ssh.PublicKey, []byte) {
	public, err := ssh.NewPublicKey(key.Public())
	must(t, err)
	private, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	return public, pem.EncodeToMemory(private)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
