package bucket

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Config names a bucket and says how to sign in to it.
type Config struct {
	// URL is s3://BUCKET, gs://BUCKET or azblob://CONTAINER, then an optional
	// /PREFIX and settings, as in s3://craft/blobs?endpoint=https://nas:9000.
	URL string

	// If all three are empty, the provider's standard variables are read. For Azure
	// the first two are the account's name and key. For Google, SecretAccessKey
	// is a service account's JSON key.
	AccessKeyID     string
	SecretAccessKey string
	SessionToken    string

	// AmbientCredentials lets the provider's SDK look for credentials wherever it
	// usually does, which includes asking the machine's metadata service.
	AmbientCredentials bool
}

// Check finds what is wrong with a config, as far as that needs no network.
func Check(config Config) error {
	_, _, err := config.resolve()
	return err
}

var services = map[string]func(location, Config) (service, error){"s3": newS3, "gs": newGCS, "azblob": newAzure}

func (c Config) resolve() (location, service, error) {
	location, err := parseLocation(strings.TrimSpace(c.URL))
	if err != nil {
		return location, nil, fmt.Errorf("the bucket's url: %w", err)
	}
	if c.AmbientCredentials && c.hasCredentials() {
		return location, nil, errors.New("the bucket has both keys and ambient_credentials; remove one or the other")
	}
	service, err := services[location.scheme](location, c)
	if err != nil {
		return location, nil, fmt.Errorf("%s: %w", location, err)
	}
	return location, service, nil
}

func (c Config) hasCredentials() bool {
	return c.AccessKeyID != "" || c.SecretAccessKey != "" || c.SessionToken != ""
}

// credentials are taken whole from the config or from the environment, never mixed.
func (c Config) credentials(idVariable, secretVariable, tokenVariable string) (id, secret, token string) {
	id, secret, token = c.AccessKeyID, c.SecretAccessKey, c.SessionToken
	if !c.hasCredentials() {
		id, secret, token = os.Getenv(idVariable), os.Getenv(secretVariable), os.Getenv(tokenVariable)
	}
	return strings.TrimSpace(id), strings.TrimSpace(secret), strings.TrimSpace(token)
}

// location is a parsed URL. A URL may hold a secret by mistake, so errors name
// its keys but never repeat their values.
type location struct {
	scheme, bucket string
	prefix         string // empty, or ends in a slash
	settings       url.Values
}

func (l location) String() string {
	return strings.TrimSuffix(l.scheme+"://"+l.bucket+"/"+l.prefix, "/")
}

var (
	bucketName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	prefixPath    = regexp.MustCompile(`^([\w.-]*[\w-]/)*$`)
	credentialKey = regexp.MustCompile(`(?i)secret|access_?key|token|password|credential|^sig$`)

	errCredentialsInURL = errors.New("credentials do not belong in it; set access_key_id and secret_access_key beside it")
)

func parseLocation(text string) (location, error) {
	if strings.Contains(text, "@") { // Checked first, since a slash in a secret derails the parser.
		return location{}, errCredentialsInURL
	}
	parsed, err := url.Parse(text)
	if err != nil || services[parsed.Scheme] == nil || !bucketName.MatchString(parsed.Host) || parsed.Fragment != "" {
		return location{}, errors.New("write it as s3://BUCKET, gs://BUCKET or azblob://CONTAINER; " +
			"a server of your own is s3://BUCKET?endpoint=https://HOST:PORT")
	}
	l := location{scheme: parsed.Scheme, bucket: parsed.Host}
	if l.settings, err = url.ParseQuery(parsed.RawQuery); err != nil {
		return location{}, errors.New("write its settings as ?KEY=VALUE&KEY=VALUE")
	}
	if path := strings.Trim(parsed.Path, "/"); path != "" {
		l.settings.Add("prefix", path)
	}
	for _, key := range slices.Sorted(maps.Keys(l.settings)) {
		if credentialKey.MatchString(key) {
			return location{}, fmt.Errorf("it has the key %q, but %w", key, errCredentialsInURL)
		}
		if len(l.settings[key]) > 1 {
			return location{}, fmt.Errorf("it gives %q twice", key)
		}
	}
	if prefix := strings.Trim(l.settings.Get("prefix"), "/"); prefix != "" {
		l.prefix = prefix + "/"
	}
	if !prefixPath.MatchString(l.prefix) {
		return location{}, errors.New("a prefix is folder names of letters, digits, '-', '_' and '.', joined by slashes")
	}
	return l, nil
}

// allow refuses every setting but prefix and those named.
func (l location) allow(keys ...string) error {
	keys = append(keys, "prefix")
	for _, key := range slices.Sorted(maps.Keys(l.settings)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("the url has the unknown key %q; it may have %s", key, strings.Join(keys, ", "))
		}
	}
	return nil
}

func (l location) flag(key string, otherwise bool) (bool, error) {
	if !l.settings.Has(key) {
		return otherwise, nil
	}
	value, err := strconv.ParseBool(l.settings.Get(key))
	if err != nil {
		return false, fmt.Errorf("%s in the url must be true or false", key)
	}
	return value, nil
}
