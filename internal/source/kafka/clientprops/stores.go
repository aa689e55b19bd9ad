package clientprops

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
)

// store is a truststore or a keystore: a JKS, PKCS#12 or PEM file, or PEM in the properties themselves.
type store struct {
	name, path, inline    string
	passwordKey, password string
}

func (s store) given() bool { return s.path != "" || s.inline != "" }

// contents are a store's certificates in DER, and its first key if that was wanted.
type contents struct {
	certs [][]byte
	key   any
}

func (s store) trustedPEM(ctx context.Context, secrets source.Secrets) (string, error) {
	c, err := s.open(ctx, secrets, nil)
	if err == nil && len(c.certs) == 0 {
		err = errors.New("it holds no certificate")
	}
	return encodePEM("CERTIFICATE", c.certs...), err
}

// identityPEM returns the key's certificate, the store's other certificates, and the key unencrypted.
func (s store) identityPEM(ctx context.Context, secrets source.Secrets, keyPassword string) (string, error) {
	c, err := s.open(ctx, secrets, new(cmp.Or(keyPassword, s.password)))
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.key)
	signer, ok := c.key.(crypto.Signer)
	if err != nil || !ok {
		return "", errors.New("it holds no RSA, ECDSA or Ed25519 private key")
	}
	own := slices.IndexFunc(c.certs, func(der []byte) bool {
		cert, err := x509.ParseCertificate(der)
		return err == nil && signer.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(cert.PublicKey)
	})
	if own < 0 {
		return "", errors.New("it holds no certificate for its private key")
	}
	return encodePEM("CERTIFICATE", slices.Concat(c.certs[own:own+1], c.certs[:own], c.certs[own+1:])...) + encodePEM("PRIVATE KEY", key), nil
}

var errDamaged = errors.New("it is damaged: its key, or the key's IV, has the wrong length")

// open leaves the key alone if keyPassword is nil.
func (s store) open(ctx context.Context, secrets source.Secrets, keyPassword *string) (c contents, err error) {
	// The libraries trust the lengths in a file, and crypto/cipher panics on a wrong one.
	defer func() {
		if recover() != nil {
			c, err = contents{}, errDamaged
		}
	}()
	if s.inline != "" {
		return openPEM([]byte(s.inline), keyPassword)
	}
	data, err := secrets.Read(ctx, config.Secret("file:"+s.path))
	switch {
	case err != nil:
		return contents{}, err
	case bytes.HasPrefix(data, []byte{0xFE, 0xED, 0xFE, 0xED}):
		return s.openJKS(data, keyPassword)
	case pemBlock.Match(data):
		return openPEM(data, keyPassword)
	}
	return s.openPKCS12(data)
}

func (s store) openJKS(data []byte, keyPassword *string) (c contents, err error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	// The password only checks the file's digest, which is read last. Java skips that check where there is no password.
	if err := jks.Load(bytes.NewReader(data), []byte(s.password)); err != nil && (s.password != "" || len(jks.Aliases()) == 0) {
		return c, fmt.Errorf("%s is wrong, or the JKS file is damaged", s.passwordKey)
	}
	for _, alias := range jks.Aliases() {
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil && keyPassword == nil {
			c.certs = append(c.certs, trusted.Certificate.Content)
		}
		chain, err := jks.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil {
			continue // not a key's entry
		}
		for _, cert := range chain {
			c.certs = append(c.certs, cert.Content)
		}
		if keyPassword != nil {
			entry, err := jks.GetPrivateKeyEntry(alias, []byte(*keyPassword))
			if err != nil {
				return c, errors.New("ssl.key.password, or else ssl.keystore.password, does not open its key")
			}
			c.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
			return c, err
		}
	}
	return c, nil
}

func (s store) openPKCS12(data []byte) (c contents, err error) {
	if isTooCostly(data, 0) {
		return c, errTooCostly
	}
	certs, err := pkcs12.DecodeTrustStore(data, s.password)
	if err != nil { // one file often serves as both stores
		var own *x509.Certificate
		c.key, own, certs, err = pkcs12.DecodeChain(data, s.password)
		certs = append(certs, own)
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return c, fmt.Errorf("%s is wrong or absent", s.passwordKey)
	} else if err != nil {
		return c, fmt.Errorf("it is neither JKS nor PEM, nor PKCS#12 with trusted certificates or one key (%.80s)", err.Error())
	}
	for _, cert := range certs {
		c.certs = append(c.certs, cert.Raw)
	}
	return c, nil
}

// pemBlock needs no line breaks, unlike encoding/pem: a properties file loses them where it joins lines.
var pemBlock = regexp.MustCompile(`-+BEGIN ([A-Z ]+)-+([^-]*)-`)

func openPEM(data []byte, keyPassword *string) (c contents, err error) {
	for _, block := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		kind := block[1]
		if kind != "CERTIFICATE" && (keyPassword == nil || c.key != nil || !strings.HasSuffix(kind, "PRIVATE KEY")) {
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[2]), ""))
		switch {
		case err != nil:
			return c, fmt.Errorf("its %s is not valid base64", kind)
		case kind == "CERTIFICATE":
			c.certs = append(c.certs, der)
		case kind == "PRIVATE KEY":
			c.key, _ = x509.ParsePKCS8PrivateKey(der) // the caller reports a missing key
		case kind != "ENCRYPTED PRIVATE KEY":
			return c, errors.New("its key must be PKCS#8, as in Kafka: convert it with openssl pkcs8 -topk8")
		default:
			c.key, err = decryptKey(der, *keyPassword)
			if errors.Is(err, errDamaged) || errors.Is(err, errTooCostly) {
				return c, err
			}
			if err != nil {
				return c, errors.New("ssl.key.password does not open its key. If the password is right, the cipher is neither PBES2 nor PBE-SHA1-3DES: convert the key with openssl pkcs8 -topk8 -v2 aes256")
			}
		}
	}
	return c, nil
}

func encodePEM(kind string, blocks ...[]byte) string {
	var text strings.Builder
	for _, der := range blocks {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return text.String()
}
