// Package buckettest gives tests a bucket on the S3 server that tools/services starts.
package buckettest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/craft-cloud/craft-cloud/backends/bucket"
)

// Config returns the config of a new, empty bucket, which is removed when the test ends.
// With no server it skips the test, or fails it if CRAFT_CLOUD_REQUIRE_BACKENDS is set.
func Config(t testing.TB) bucket.Config {
	t.Helper()
	return New(t).Config
}

// Bucket is a bucket that exists for one test.
type Bucket struct {
	Name, Endpoint string
	Config         bucket.Config
	Client         *s3.Client
}

// New is [Config] for tests that also reach the bucket by other ways.
func New(t testing.TB) Bucket {
	t.Helper()
	b := Bucket{Name: "test-" + strings.ToLower(rand.Text()), Endpoint: os.Getenv("CRAFT_CLOUD_TEST_S3_ENDPOINT")}
	if b.Endpoint == "" {
		const reason = "CRAFT_CLOUD_TEST_S3_ENDPOINT is not set; run the tests through tools/services"
		if os.Getenv("CRAFT_CLOUD_REQUIRE_BACKENDS") != "" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	b.Config = bucket.Config{
		URL:             "s3://" + b.Name + "?endpoint=" + b.Endpoint + "&region=us-east-1",
		AccessKeyID:     os.Getenv("CRAFT_CLOUD_TEST_S3_ACCESS_KEY_ID"),
		SecretAccessKey: os.Getenv("CRAFT_CLOUD_TEST_S3_SECRET_ACCESS_KEY"),
	}
	b.Client = s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &b.Endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(b.Config.AccessKeyID, b.Config.SecretAccessKey, ""),
	})
	if _, err := b.Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.Name}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Remove(context.Background()); err != nil {
			t.Logf("the bucket %s stays: %v", b.Name, err) // A killed server's last put may still be landing.
		}
	})
	return b
}

// Remove deletes the bucket and all that it holds, unless it is gone already.
func (b Bucket) Remove(ctx context.Context) error {
	for pages := s3.NewListObjectsV2Paginator(b.Client, &s3.ListObjectsV2Input{Bucket: &b.Name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if _, gone := errors.AsType[*types.NoSuchBucket](err); gone {
			return nil
		}
		if err != nil {
			return err
		}
		for _, object := range page.Contents {
			if _, err := b.Client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Name, Key: object.Key}); err != nil {
				return err
			}
		}
	}
	_, err := b.Client.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &b.Name})
	return err
}
