package cli_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"craft-cloud-server": func() { os.Exit(cli.Main()) },
		"blob-plugin":        blobPlugin,
		"meta-plugin":        metaPlugin,
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"await": await, "capture": capture, "request": request},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
	})
}

// await FILE waits for a server to log its address there, and sets $URL.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		log, _ := os.ReadFile(ts.MkAbs(args[0]))
		if match := regexp.MustCompile(`url(?:=|":")([^\s"]+)[\s"]`).FindSubmatch(log); match != nil {
			ts.Setenv("URL", string(match[1]))
			return
		}
	}
	ts.Fatalf("the server did not start: %s", ts.ReadFile(args[0]))
}

// capture NAME REGEXP sets $NAME to the first group that matches in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// request ROUTE [USER PASSWORD DEVICE] asks the server at $URL, trusting only the
// certificate in the file $TRUST, and prints the status and the body.
func request(ts *testscript.TestScript, _ bool, args []string) {
	method, body := http.MethodGet, []byte(nil)
	if len(args) > 1 {
		method = http.MethodPost
		body, _ = json.Marshal(api.LoginRequest{Username: args[1], Password: args[2], DeviceName: args[3]})
	}
	r, err := http.NewRequest(method, ts.Getenv("URL")+"/api/v1/"+args[0], bytes.NewReader(body))
	ts.Check(err)
	r.Header.Set("Authorization", "Bearer "+ts.Getenv("TOKEN"))
	roots := x509.NewCertPool()
	if strings.HasPrefix(ts.Getenv("URL"), "https:") {
		roots.AppendCertsFromPEM([]byte(ts.ReadFile(ts.Getenv("TRUST"))))
	}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(r)
	ts.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s\n", response.StatusCode, answer)
}
