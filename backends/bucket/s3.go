package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/craft-cloud/craft-cloud/core"
)

type s3Service struct {
	bucket  string
	options s3.Options // without Credentials if they are ambient
	secrets []string
	client  *s3.Client
}

var regionName = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

func newS3(l location, config Config) (service, error) {
	options, err := s3Options(l)
	if err != nil {
		return nil, err
	}
	s := &s3Service{bucket: l.bucket, options: options}
	if config.AmbientCredentials {
		return s, nil
	}
	id, secret, token := config.credentials("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
	if id == "" || secret == "" {
		return nil, errors.New("set both access_key_id and secret_access_key, or the variables AWS_ACCESS_KEY_ID and " +
			"AWS_SECRET_ACCESS_KEY; to use the machine's role or profile, set ambient_credentials = true")
	}
	s.options.Credentials = credentials.NewStaticCredentialsProvider(id, secret, token)
	s.secrets = []string{secret, token}
	return s, nil
}

func s3Options(l location) (s3.Options, error) {
	options := s3.Options{
		Region:                     cmp.Or(l.settings.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		Retryer:                    aws.NopRetryer{},
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	// Guides to S3 compatibles tell people to add these two, with the value that is always used here.
	checksumKeys := []string{"request_checksum_calculation", "response_checksum_validation"}
	err := l.allow(append([]string{"endpoint", "region", "use_path_style"}, checksumKeys...)...)
	if err != nil {
		return options, err
	}
	for _, key := range checksumKeys {
		if l.settings.Has(key) && !strings.EqualFold(l.settings.Get(key), "when_required") {
			return options, fmt.Errorf("%s in the url can only be when_required; leave it out", key)
		}
	}
	if !regionName.MatchString(options.Region) {
		return options, errors.New("the region must be a name such as eu-west-1")
	}
	if l.settings.Has("endpoint") {
		endpoint := l.settings.Get("endpoint")
		if !strings.Contains(endpoint, "://") {
			endpoint = "https://" + endpoint
		}
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
			return options, errors.New("endpoint in the url must read like https://HOST:PORT, with & before the next key")
		}
		options.BaseEndpoint = &endpoint
	}
	// A server of one's own rarely has a DNS name for each bucket.
	options.UsePathStyle, err = l.flag("use_path_style", options.BaseEndpoint != nil)
	return options, err
}

func (s *s3Service) connect(ctx context.Context, transport *transport) (*blob.Bucket, error) {
	options := s.options
	options.HTTPClient = transport.client()
	if options.Credentials == nil {
		ambient, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(options.Region))
		if err != nil {
			return nil, fmt.Errorf("read the machine's AWS settings: %w", err)
		}
		options.Credentials = ambientAWS{ambient.Credentials}
	}
	s.client = s3.New(options)
	return s3blob.OpenBucket(ctx, s.client, s.bucket, nil)
}

// upload sends data from where it lies, in one request. The bucket's own writer
// would copy it, and from 16 MiB send parts, which a crash leaves behind unlisted.
func (s *s3Service) upload(ctx context.Context, _ *blob.Bucket, name string, data []byte) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &name, Body: bytes.NewReader(data), ContentType: new(contentType),
	})
	return err
}

func (s *s3Service) refusal(err error) (refusal, bool) {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || response.HTTPStatusCode() == 0 || errors.Is(err, errNoAmbient) {
		return refusal{}, false
	}
	r := refusal{status: response.HTTPStatusCode()}
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != s.options.Region && regionName.MatchString(region) {
		r.region = region
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = answer.ErrorCode(), redact(answer.ErrorMessage(), s.secrets)
	}
	return r, true
}

var errNoAmbient = fmt.Errorf("%w: ambient_credentials is set, but the machine gave none", core.ErrUnavailable)

// ambientAWS keeps the failures of a credential source apart from those of the bucket.
type ambientAWS struct{ source aws.CredentialsProvider }

func (a ambientAWS) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := a.source.Retrieve(ctx)
	if err != nil {
		return found, fmt.Errorf("%w: %w", errNoAmbient, err)
	}
	return found, nil
}
