package secret_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/secret"
	"sourcebacklog/test/support/servers"
)

const value = "hunter2"

// serveAWS answers for Parameter Store and Secrets Manager.
func serveAWS(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Name, SecretID string
		WithDecryption bool
	}
	_ = json.NewDecoder(r.Body).Decode(&in) // a bad request names nothing, and so is refused
	switch name := in.Name + in.SecretID; {
	case name == "/app/password" && in.WithDecryption:
		fmt.Fprintf(w, `{"Parameter": {"Value": %q}}`, value)
	case name == "plain", strings.HasPrefix(name, "arn:") && strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/"):
		fmt.Fprintf(w, `{"SecretString": %q}`, value)
	case name == "binary":
		fmt.Fprint(w, `{"SecretBinary": "aHVudGVyMg=="}`)
	case name == "json":
		fmt.Fprintf(w, `{"SecretString": %q}`, `{"password": "`+value+`", "port": 9092, "none": null}`)
	case name == "locked":
		http.Error(w, `{"__type": "DecryptionFailure"}`, http.StatusBadRequest)
	default:
		http.Error(w, `{"__type": "AccessDeniedException"}`, http.StatusBadRequest)
	}
}

func newResolver(t *testing.T) (resolver *secret.Resolver, dir string) {
	server := httptest.NewServer(http.HandlerFunc(serveAWS))
	t.Cleanup(server.Close)
	servers.DummyAWS(t, server.URL)
	t.Setenv("PASSWORD", value)
	t.Setenv("BLANK", "")
	dir = t.TempDir()
	for name, text := range map[string]string{"unix": value + "\n", "windows": value + "\r\n", "spaced": " a\nb \n", "blank": "\n", "huge": strings.Repeat(value, 1<<20)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return secret.New(dir), dir
}

func TestEachKindOfReferenceResolves(t *testing.T) {
	resolver, dir := newResolver(t)
	for ref, want := range map[string]string{
		"env:PASSWORD":                       value,
		"file:unix":                          value,
		"file:windows":                       value,
		"file:spaced":                        " a\nb ",
		"file:" + filepath.Join(dir, "unix"): value,
		"ssm:/app/password":                  value,
		"secretsmanager:plain":               value,
		"secretsmanager:binary":              value,
		"secretsmanager:json#password":       value,
		"secretsmanager:json#port":           "9092",
		"secretsmanager:arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf": value,
	} {
		if got, err := resolver.Resolve(t.Context(), config.Secret(ref)); got != want || err != nil {
			t.Errorf("%s gave %q and %v, want %q", ref, got, err, want)
		}
	}
}

func TestErrorsNameTheCauseAndNeverTheValue(t *testing.T) {
	resolver, _ := newResolver(t)
	for ref, want := range map[config.Secret]string{
		value:                               "must be a reference",
		"env:UNSET_PASSWORD":                "env:UNSET_PASSWORD: the environment variable is not set",
		"env:BLANK":                         "env:BLANK is empty",
		"file:blank":                        "file:blank is empty",
		"env:" + value:                      "env:… (hidden, as it may be the value and not a name): the environment variable is not set",
		"file:evn:" + value:                 "file:… (hidden",
		"file:https://example.com/" + value: "file:… (hidden",
		"ssm:https://example.com/" + value:  "allow ssm:GetParameter on parameter …",
		"secretsmanager:0a1b2c3d4e" + value: "allow secretsmanager:GetSecretValue on secret …",
		"file:huge":                         "larger than the limit of 4 MiB",
		"file:absent":                       "file:absent",
		"ssm:/other":                        "allow ssm:GetParameter on parameter /other",
		"secretsmanager:other":              "allow secretsmanager:GetSecretValue on secret other",
		"secretsmanager:locked":             "allow kms:Decrypt",
		"secretsmanager:plain#password":     "not a JSON object",
		"secretsmanager:json#user":          `no key "user"`,
		"secretsmanager:json#none":          "is empty",
	} {
		got, err := resolver.Resolve(t.Context(), ref)
		if text := fmt.Sprint(err); got != "" || !strings.Contains(text, want) || strings.Contains(text, value) {
			t.Errorf("%s gave %q and the error %s, want %q", ref, got, text, want)
		}
	}
}

func TestALocalSecretNeedsNoAWSConfiguration(t *testing.T) {
	resolver, _ := newResolver(t)
	t.Setenv("AWS_PROFILE", "no-such-profile")
	if _, err := resolver.Resolve(t.Context(), "env:PASSWORD"); err != nil {
		t.Error(err)
	}
	if _, err := resolver.Resolve(t.Context(), "ssm:/app/password"); err == nil {
		t.Error("the AWS configuration is not broken, so this test shows nothing")
	}
}
