//go:build linux

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// guideBlock returns the first block in a language from the guide's section on proxies.
func guideBlock(t testing.TB, language string) string {
	guide, err := os.ReadFile("../../docs/self-hosting.md")
	match := regexp.MustCompile("(?s)## Behind a reverse proxy\n.*?```" + language + "\n(.*?)```").FindSubmatch(guide)
	if match == nil {
		t.Fatalf("the guide has no %s block: %v", language, err)
	}
	return string(match[1])
}

// No script waits for as long as a poll can.
func TestTheGuidesProxyOutwaitsAPoll(t *testing.T) {
	_, rest, _ := strings.Cut(guideBlock(t, "nginx"), "proxy_read_timeout ")
	text, _, _ := strings.Cut(rest, ";")
	if timeout, err := time.ParseDuration(text); err != nil || timeout <= api.MaxWait {
		t.Errorf("proxy_read_timeout is %q, and a poll takes %v", text, api.MaxWait)
	}
}

// nginxFrame stands for the system's nginx.conf. It is one process, so that none outlives the test.
const nginxFrame = `daemon off; master_process off; pid nginx.pid; events {}
http {
	log_format brief '$status $request_time $request_method $request_uri';
	access_log access.log brief;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	include site.conf;
}`

// nginx starts a server with the account ana and a proxy before it, both as the guide has them
// but for addresses and paths. It sets $URL to the proxy's, whose certificate is in proxy/tls.pem.
func (r *rig) nginx([]string) {
	nginx, host := r.need("nginx"), r.Getenv("HOST")
	front, back, own := host+":18443", host+":18420", r.selfSign("proxy")

	r.write("server.toml", "data_dir = 'server/data'\n"+guideBlock(r.test, "toml"))
	r.replace([]string{"server.toml", "127.0.0.1:8420", back})
	r.replace([]string{"server.toml", "files.example.com", front})
	r.withPassword(server, "init", "--admin", "ana")
	r.start([]string{server})

	r.write("nginx.conf", nginxFrame)
	r.write("site.conf", guideBlock(r.test, "nginx"))
	for shown, here := range map[string]string{
		"listen 443": "listen " + front, "127.0.0.1:8420": back, "/etc/craft-cloud/fullchain.pem": own, "/etc/craft-cloud/privkey.pem": own,
	} {
		r.replace([]string{"site.conf", shown, here})
	}
	r.background("nginx", r.program(nginx, "-p", r.MkAbs("."), "-e", "stderr", "-c", "nginx.conf"))
	r.awaitPort(front)
	r.Setenv("URL", "https://"+front)
}

// post prints the status and the body of the answer that $URL gives to a client at an address.
func (r *rig) post(from, route string, header http.Header, body string) {
	request, err := http.NewRequest(http.MethodPost, r.Getenv("URL")+"/api/v1/"+route, strings.NewReader(body))
	r.Check(err)
	request.Header = header
	response, err := r.trusting("proxy/tls.pem", from).Do(request)
	r.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	r.Check(err)
	fmt.Fprintf(r.Stdout(), "%d %s\n", response.StatusCode, answer)
}

// guess COUNT FROM CLAIMED fails to sign in from one address, while X-Forwarded-For claims
// another. Each try has a new username, so that only the address is limited.
func (r *rig) guess(args []string) {
	count, err := strconv.Atoi(args[0])
	r.Check(err)
	for range count {
		body := fmt.Sprintf(`{"username": "u%d", "password": "wrong horse", "device_name": "script"}`, r.random.Uint64())
		r.post(args[1], "auth/login", http.Header{"X-Forwarded-For": {args[2]}}, body)
	}
}

// upload TOKEN FILE sends a whole file in one request, as a script does.
func (r *rig) upload(args []string) {
	r.post(r.Getenv("HOST"), "spaces/me/blobs", http.Header{"Authorization": {"Bearer " + args[0]}}, r.ReadFile(args[1]))
}

// large FILE writes a file that is larger than any batch.
func (r *rig) large(args []string) {
	data := make([]byte, 48<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	r.write(args[0], string(data))
}
