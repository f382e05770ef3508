//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"

	"github.com/craft-cloud/craft-cloud/backends/bucket/buckettest"
)

// What tools/services sets.
const (
	postgresVariable = "CRAFT_CLOUD_TEST_PG"
	s3Variable       = "CRAFT_CLOUD_TEST_S3_ENDPOINT"
	s3KeyVariable    = "CRAFT_CLOUD_TEST_S3_ACCESS_KEY_ID"
	s3SecretVariable = "CRAFT_CLOUD_TEST_S3_SECRET_ACCESS_KEY"
)

func whyNoServices() string {
	if os.Getenv(postgresVariable) == "" || os.Getenv(s3Variable) == "" {
		return "it needs Postgres and S3, so start the benchmark through tools/services"
	}
	return ""
}

// withPostgres gives the server a database that lasts for the trial.
func withPostgres(ctx context.Context, c *craft) error {
	server, name := os.Getenv(postgresVariable), "bench_"+strings.ToLower(rand.Text())
	address, err := url.Parse(server)
	if err != nil {
		return fmt.Errorf("%s is not a URL", postgresVariable)
	}
	if err := execSQL(ctx, server, "CREATE DATABASE "+name); err != nil {
		return err
	}
	c.cleanUps = append(c.cleanUps, func() error {
		return execSQL(context.WithoutCancel(ctx), server, "DROP DATABASE "+name+" WITH (FORCE)")
	})
	address.Path = "/" + name
	c.config += fmt.Sprintf("[meta]\nbackend = \"postgres\"\nurl = %q\n", address)
	return nil
}

func execSQL(ctx context.Context, server, statement string) error {
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// withS3 gives the server a bucket that lasts for the trial.
func withS3(ctx context.Context, c *craft) error {
	endpoint, key, secret := os.Getenv(s3Variable), os.Getenv(s3KeyVariable), os.Getenv(s3SecretVariable)
	b := buckettest.Bucket{Name: "bench-" + strings.ToLower(rand.Text()), Client: s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(key, secret, ""),
	})}
	if _, err := b.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &b.Name}); err != nil {
		return err
	}
	c.cleanUps = append(c.cleanUps, func() error { return b.Remove(context.WithoutCancel(ctx)) })
	c.config += fmt.Sprintf("[blobs]\nbackend = \"bucket\"\nurl = %q\naccess_key_id = %q\nsecret_access_key = %q\n",
		"s3://"+b.Name+"?endpoint="+endpoint+"&region=us-east-1", key, secret)
	return nil
}
