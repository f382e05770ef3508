package bucket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// explain replaces an SDK's error with one that says what to do. The SDKs' own
// words are long, and may quote a signed request.
func (b *Backend) explain(err error) error {
	if link, ok := errors.AsType[*linkError](err); ok {
		return link.explain()
	}
	if refusal, ok := b.service.refusal(err); ok {
		return refusal.explain()
	}
	return err
}

// linkError is a failure to exchange a request and its answer.
type linkError struct {
	host  string
	cause error
}

func (e *linkError) Error() string { return e.host + ": " + e.cause.Error() }

func (e *linkError) explain() error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](e.cause); ok {
		return fmt.Errorf("the TLS certificate of %s is not trusted (%w); "+
			"check the endpoint's name, or add its authority to this machine's trusted certificates", e.host, e.cause)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](e.cause); ok {
		return fmt.Errorf("%s does not speak TLS; check the port, or start the endpoint with http://", e.host)
	}
	if errors.Is(e.cause, errRangeIgnored) {
		return e
	}
	if dns, ok := errors.AsType[*net.DNSError](e.cause); ok {
		return fmt.Errorf("%w: DNS cannot find %s (%s); check the endpoint and the region", core.ErrUnavailable, dns.Name, dns.Err)
	}
	if op, ok := errors.AsType[*net.OpError](e.cause); ok && op.Op == "dial" {
		return fmt.Errorf("%w: cannot connect to %s (%s); check the endpoint, and that the service runs", core.ErrUnavailable, e.host, op.Err.Error())
	}
	return fmt.Errorf("%w: the connection failed: %w", core.ErrUnavailable, e)
}

// refusal is an answer other than the one hoped for.
type refusal struct {
	status        int
	code, message string
	region        string // the bucket's, if the service named another than ours
}

func (r refusal) Error() string {
	return fmt.Sprintf("HTTP %d %.300q", r.status, strings.Trim(r.code+": "+r.message, ": "))
}

func (r refusal) absent() bool { return r.status == http.StatusNotFound }

func (r refusal) is(codes ...string) bool { return slices.Contains(codes, r.code) }

func (r refusal) explain() error {
	var advice string
	switch {
	case r.status == http.StatusInsufficientStorage, r.is("QuotaExceeded", "XMinioAdminBucketQuotaExceeded"):
		return fmt.Errorf("%w: the service is full or the bucket is over its quota (%w)", core.ErrNoSpace, r)
	case r.status == http.StatusTooManyRequests, r.is("SlowDown", "ServerBusy"):
		return fmt.Errorf("%w: the service is throttling requests (%w)", core.ErrUnavailable, r)
	case r.status >= 500 && r.status != http.StatusNotImplemented, r.status == http.StatusRequestTimeout,
		r.is("RequestTimeout", "IncompleteBody", "OperationAborted"):
		return fmt.Errorf("%w: the service failed (%w)", core.ErrUnavailable, r)
	case r.is("NoSuchBucket", "ContainerNotFound"):
		return fmt.Errorf("%w: the bucket does not exist; create or restore it, or correct the url (%w)", core.ErrUnavailable, r)
	case r.absent():
		return fmt.Errorf("%w: no bucket answers there; check its name and the endpoint (%w)", core.ErrUnavailable, r)
	case r.region != "":
		advice = "the bucket is in another region; put region=" + r.region + " in the url"
	case r.is("AuthorizationHeaderMalformed", "PermanentRedirect", "InvalidRegion", "IllegalLocationConstraintException"):
		advice = "the region is probably wrong; set region in the url"
	case r.is("RequestTimeTooSkewed"):
		advice = "this machine's clock and the service's disagree; set them right"
	case r.is("InvalidAccessKeyId"):
		advice = "the service does not know the access key; check access_key_id"
	case r.is("SignatureDoesNotMatch", "AuthenticationFailed"):
		advice = "the secret key is wrong, or a proxy alters requests; check secret_access_key"
	case r.is("ExpiredToken", "InvalidToken", "InvalidTokenId"):
		advice = "the session token is wrong or has expired; check session_token"
	case r.is("InvalidObjectState", "BlobArchived"):
		advice = "the object has been archived; restore it, and keep this bucket out of archive tiers"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		advice = "access is denied; the credentials must be valid and allowed to list, read, write and delete"
	case r.status == http.StatusRequestedRangeNotSatisfiable:
		advice = "the range lies outside the object"
	case r.status == http.StatusRequestEntityTooLarge:
		advice = "the upload is too large; let any proxy in front of the service pass 64 MiB"
	case r.status < 400:
		advice = "the answer is not a bucket's; check the endpoint, its port, and http or https"
	default:
		advice = "the service refused the request"
	}
	return fmt.Errorf("%s (%w)", advice, r)
}

// redact removes secrets from a service's words.
func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
