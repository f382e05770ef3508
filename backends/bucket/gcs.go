//go:build gcs

package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

type gcsService struct {
	bucket  string
	account *jwt.Config // nil if the credentials are ambient
}

func newGCS(l location, config Config) (service, error) {
	if err := l.allow(); err != nil {
		return nil, err
	}
	if config.AmbientCredentials {
		return gcsService{bucket: l.bucket}, nil
	}
	key, file := []byte(config.SecretAccessKey), os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")
	var err error
	if !config.hasCredentials() && file != "" {
		if key, err = os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("read GOOGLE_APPLICATION_CREDENTIALS: %w", err)
		}
	}
	account, err := google.JWTConfigFromJSON(bytes.TrimPrefix(key, []byte("\ufeff")), storage.ScopeReadWrite)
	if err != nil {
		return nil, errors.New("name a service account's JSON key in secret_access_key_file or the variable " +
			"GOOGLE_APPLICATION_CREDENTIALS; to use the machine's identity, set ambient_credentials = true")
	}
	return gcsService{bucket: l.bucket, account: account}, nil
}

func (s gcsService) connect(ctx context.Context, transport *transport) (*blob.Bucket, error) {
	// Tokens are renewed under this context for as long as the bucket is open.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, transport.client())
	tokens, err := s.tokens(ctx)
	if err != nil {
		return nil, err
	}
	signed := transport.client()
	signed.Transport = &oauth2.Transport{Source: tokens, Base: transport}
	client, err := storage.NewClient(ctx, option.WithHTTPClient(signed))
	if err != nil {
		return nil, err
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return gcsblob.OpenBucket(ctx, nil, s.bucket, &gcsblob.Options{Client: client})
}

func (s gcsService) tokens(ctx context.Context) (oauth2.TokenSource, error) {
	if s.account == nil {
		return google.DefaultTokenSource(ctx, storage.ScopeReadWrite)
	}
	return s.account.TokenSource(ctx), nil
}

func (gcsService) upload(ctx context.Context, bucket *blob.Bucket, name string, data []byte) error {
	const unbuffered = -1
	return bucket.Upload(ctx, name, bytes.NewReader(data), &blob.WriterOptions{ContentType: contentType, BufferSize: unbuffered})
}

func (gcsService) refusal(err error) (refusal, bool) {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusal{status: answer.Code, message: answer.Message}, true
	}
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return refusal{status: http.StatusNotFound}, true
	}
	return refusal{}, false
}
