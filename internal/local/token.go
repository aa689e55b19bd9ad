package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sourcebacklog/internal/access"
	"sourcebacklog/internal/smallfile"
)

// TokenFile is where a data folder keeps its token.
func TokenFile(dir string) string { return filepath.Join(dir, "token") }

// OwnToken returns the token that is kept in a data folder, and makes one if there is none.
func OwnToken(dir string) (string, error) {
	path := TokenFile(dir)
	text, err := smallfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	if token := strings.TrimSpace(string(text)); token != "" {
		return token, nil
	}
	token, _ := access.NewToken()
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(token+"\n"), 0o600)); err != nil {
		return "", fmt.Errorf("keeping the token: %w", err)
	}
	return token, nil
}
