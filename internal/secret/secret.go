// Package secret resolves the references that stand for secrets in the configuration.
package secret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/redact"
	"sourcebacklog/internal/smallfile"
)

// Resolver reads a secret afresh on every call, so that a reopened source sees a rotated one.
// It is safe for concurrent use, and touches AWS only for a reference that points there.
type Resolver struct {
	baseDir string
	aws     awsStores
}

// New returns a Resolver that takes a relative file: path from baseDir, the configuration's folder.
func New(baseDir string) *Resolver { return &Resolver{baseDir: baseDir} }

// Resolve returns the value that ref stands for. An empty value is an error.
// Errors name the reference, never the value.
func (r *Resolver) Resolve(ctx context.Context, ref config.Secret) (string, error) {
	return r.resolve(ctx, ref, "\r\n")
}

// Read is Resolve for a value that need not be text, such as a key store. It keeps a file's last line ending.
func (r *Resolver) Read(ctx context.Context, ref config.Secret) ([]byte, error) {
	value, err := r.resolve(ctx, ref, "")
	return []byte(value), err
}

func (r *Resolver) resolve(ctx context.Context, ref config.Secret, trimFromFile string) (value string, err error) {
	switch scheme, name := ref.Split(); scheme {
	case "env":
		value, err = fromEnv(name)
	case "file":
		value, err = r.fromFile(name)
		value = strings.TrimRight(value, trimFromFile)
	case "ssm":
		value, err = r.aws.parameter(ctx, name)
	case "secretsmanager":
		value, err = r.aws.secret(ctx, name)
	default: // not quoted, since it may be the secret itself
		return "", errors.New("a secret must be a reference: env:NAME, file:PATH, ssm:NAME or secretsmanager:ID")
	}
	switch {
	case err != nil && ref.String() != string(ref):
		return "", fmt.Errorf("secret %s (hidden, as it may be the value and not a name): %s", ref, withoutName(err, ref))
	case err != nil:
		return "", fmt.Errorf("secret %s: %w", ref, err)
	case value == "":
		return "", fmt.Errorf("secret %s is empty", ref)
	}
	return value, nil
}

// withoutName gives the cause of a failure to read ref, less the places where it repeats the name.
func withoutName(err error, ref config.Secret) string {
	scheme, name := ref.Split()
	if scheme == "env" {
		return err.Error()
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	id, _, _ := strings.Cut(name, "#")
	return redact.Quoted(strings.ReplaceAll(err.Error(), cmp.Or(id, name), redact.Mark))
}

func fromEnv(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("the environment variable is not set")
	}
	return value, nil
}

func (r *Resolver) fromFile(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.baseDir, path)
	}
	data, err := smallfile.Read(path)
	return string(data), err
}
