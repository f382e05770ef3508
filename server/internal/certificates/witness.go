package certificates

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// maxAnswerBytes is far above any chain of certificates.
const maxAnswerBytes = 1 << 20

// witness logs what goes wrong between the manager and the authority. The manager
// drops the reason for a failed challenge, and says nothing at all of a failed renewal.
type witness struct {
	network http.RoundTripper
	listen  string
	log     hclog.Logger
}

// problem is an error as RFC 8555 writes it.
type problem struct {
	Type   string `json:"type"`
	Detail string `json:"detail"`
}

func (w witness) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.network.RoundTrip(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	}
	if err != nil {
		w.log.Warn("cannot reach the certificate authority", "error", err,
			"next", "check the network and tls.acme.directory; a private authority needs tls.acme.ca_file")
		return nil, err
	}
	w.report(response, body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (w witness) report(response *http.Response, body []byte) {
	var answer struct {
		problem
		Challenges []struct {
			Error *problem `json:"error"`
		} `json:"challenges"`
	}
	_ = json.Unmarshal(body, &answer) // a chain is not JSON, nor is a proxy's page of error
	// The client mends a stale nonce by itself.
	if response.StatusCode >= http.StatusBadRequest && !strings.HasSuffix(answer.Type, ":badNonce") {
		w.log.Warn("the certificate authority refused a request", "status", response.StatusCode, "error", answer.Detail,
			"next", "check public_url and [tls.acme]; if the authority is busy or a limit is reached, serve tries again by itself")
	}
	for _, challenge := range answer.Challenges {
		if challenge.Error != nil {
			w.log.Warn("the certificate authority could not confirm the domain", "error", challenge.Error.Detail,
				"next", "see that DNS gives this machine for the domain, and that its port 443 leads to "+w.listen+" with no proxy ending TLS on the way")
		}
	}
}
