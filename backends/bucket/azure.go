//go:build azure

package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

type azureService struct {
	url    string
	key    *container.SharedKeyCredential // nil if the credentials are ambient
	client *container.Client
}

func newAzure(l location, config Config) (service, error) {
	if err := l.allow("storage_account", "domain", "protocol", "localemu"); err != nil {
		return nil, err
	}
	emulator, err := l.flag("localemu", false)
	if err != nil {
		return nil, err
	}
	account := cmp.Or(l.settings.Get("storage_account"), config.AccessKeyID, os.Getenv("AZURE_STORAGE_ACCOUNT"))
	if account == "" {
		return nil, errors.New("name the account with storage_account in the url, access_key_id or the variable AZURE_STORAGE_ACCOUNT")
	}
	address, err := azureblob.NewServiceURL(&azureblob.ServiceURLOptions{
		AccountName: account, StorageDomain: l.settings.Get("domain"), Protocol: l.settings.Get("protocol"), IsLocalEmulator: emulator,
	})
	if err != nil {
		return nil, err
	}
	s := &azureService{url: string(address) + "/" + l.bucket}
	if config.AmbientCredentials {
		return s, nil
	}
	_, key, _ := config.credentials("", "AZURE_STORAGE_KEY", "")
	if s.key, err = container.NewSharedKeyCredential(account, key); err != nil || key == "" {
		return nil, errors.New("give the account's base64 key in secret_access_key or the variable AZURE_STORAGE_KEY; " +
			"to use the machine's identity, set ambient_credentials = true")
	}
	return s, nil
}

func (s *azureService) connect(ctx context.Context, transport *transport) (_ *blob.Bucket, err error) {
	var options container.ClientOptions
	options.Transport = transport.client()
	options.Retry.MaxRetries = -1
	if s.client, err = s.newClient(&options); err != nil {
		return nil, err
	}
	return azureblob.OpenBucket(ctx, s.client, nil)
}

func (s *azureService) newClient(options *container.ClientOptions) (*container.Client, error) {
	if s.key != nil {
		return container.NewClientWithSharedKeyCredential(s.url, s.key, options)
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, fmt.Errorf("find the machine's Azure identity: %w", err)
	}
	return container.NewClient(s.url, identity, options)
}

// upload sends data from where it lies, in one request. The bucket's own writer would copy it into blocks.
func (s *azureService) upload(ctx context.Context, _ *blob.Bucket, name string, data []byte) error {
	_, err := s.client.NewBlockBlobClient(name).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), nil)
	return err
}

func (*azureService) refusal(err error) (refusal, bool) {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return refusal{}, false
	}
	return refusal{status: answer.StatusCode, code: answer.ErrorCode}, true
}
