package bucket

import (
	"net"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestBadConfigs(t *testing.T) {
	for url, words := range map[string]string{
		"":                                  "write it as s3://BUCKET",
		"https://nas:9000/craft":            "endpoint=https://HOST:PORT",
		"s3://nas:9000/craft":               "endpoint=https://HOST:PORT",
		"s3://id:hunter2@craft":             "credentials do not belong",
		"s3://id:hunter2/x@craft":           "credentials do not belong",
		"s3://craft?secret_key=hunter2":     `"secret_key", but credentials do not belong`,
		"s3://craft?endpont=hunter2":        `unknown key "endpont"`,
		"s3://craft?region=a;hunter2":       "KEY=VALUE&KEY=VALUE",
		"s3://craft?region=a&region=b":      `"region" twice`,
		"s3://craft?region=a/b":             "the region must be",
		"s3://craft/a?prefix=b":             `"prefix" twice`,
		"s3://craft/a/../b":                 "a prefix is",
		"s3://craft/a//b":                   "a prefix is",
		"s3://craft?endpoint=":              "endpoint in the url",
		"s3://craft?endpoint=ftp://nas":     "endpoint in the url",
		"s3://craft?endpoint=nas?region=eu": "& before the next key",
		"s3://craft?use_path_style=maybe":   "true or false",

		"s3://craft?endpoint=http://id:hunter2%40nas":            "endpoint in the url",
		"s3://craft?request_checksum_calculation=when_supported": "only be when_required",
	} {
		err := Check(Config{URL: url, AccessKeyID: "id", SecretAccessKey: "hunter2"})
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error is %v, want %q and no secret", url, err, words)
		}
	}
}

func TestCredentialsAreNeverMixed(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "of another account")
	for words, config := range map[string]Config{
		"set both":                {URL: "s3://craft", AccessKeyID: "id"},
		"remove one or the other": {URL: "s3://craft", AccessKeyID: "id", SecretAccessKey: "secret", AmbientCredentials: true},
	} {
		if err := Check(config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("the error is %v, want %q", err, words)
		}
	}
}

func TestS3Defaults(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-west-1")
	type target struct {
		endpoint, region string
		pathStyle        bool
	}
	for url, want := range map[string]target{
		"s3://craft": {"", "eu-west-1", false},
		"s3://craft?endpoint=nas:9000&region=auto":            {"https://nas:9000", "auto", true},
		"s3://craft?endpoint=http://nas&use_path_style=false": {"http://nas", "eu-west-1", false},
	} {
		location, err := parseLocation(url)
		if err != nil {
			t.Fatal(err)
		}
		options, err := s3Options(location)
		if got := (target{aws.ToString(options.BaseEndpoint), options.Region, options.UsePathStyle}); err != nil || got != want {
			t.Errorf("%s means %+v, %v; want %+v", url, got, err, want)
		}
	}
}

func TestDNSFailureIsNamed(t *testing.T) {
	link := linkError{host: "nas:9000", cause: &net.OpError{Op: "dial", Err: &net.DNSError{Name: "nas", Err: "no such host"}}}
	if got := link.explain().Error(); !strings.Contains(got, "DNS cannot find nas") {
		t.Errorf("the error is %s", got)
	}
}
