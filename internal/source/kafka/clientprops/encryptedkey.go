package clientprops

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
)

var oidPBESHA13DES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}

// decryptKey opens an encrypted PKCS#8 key. The library reads PBES2, OpenSSL's default. Kafka on Java 17 cannot,
// so its users' keys have PBE-SHA1-3DES, which the library lacks.
func decryptKey(der []byte, password string) (any, error) {
	if isTooCostly(der, 0) {
		return nil, errTooCostly
	}
	var key struct {
		Algorithm struct {
			ID         asn1.ObjectIdentifier
			Parameters struct {
				Salt       []byte
				Iterations int
			}
		}
		Data []byte
	}
	if _, err := asn1.Unmarshal(der, &key); err != nil || !key.Algorithm.ID.Equal(oidPBESHA13DES) {
		return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	}
	salt, iterations := key.Algorithm.Parameters.Salt, key.Algorithm.Parameters.Iterations
	if len(key.Data)%des.BlockSize != 0 {
		return nil, errDamaged
	}
	const forKey, forIV = 1, 2
	secret, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00")) // bad text is replaced
	block, err := des.NewTripleDESCipher(deriveKey(forKey, secret, salt, iterations, 3*des.BlockSize))
	if err != nil {
		return nil, err
	}
	cipher.NewCBCDecrypter(block, deriveKey(forIV, secret, salt, iterations, des.BlockSize)).CryptBlocks(key.Data, key.Data)
	return x509.ParsePKCS8PrivateKey(key.Data) // which ignores the padding after the key
}

// deriveKey is the function of RFC 7292, appendix B.2, with SHA-1.
func deriveKey(purpose byte, password, salt []byte, iterations, size int) (key []byte) {
	const width = sha1.BlockSize
	fill := func(b []byte) []byte { return bytes.Repeat(b, 2+width/max(len(b), 1))[:(len(b)+width-1)/width*width] }
	input := append(fill(salt), fill(password)...)
	for len(key) < size {
		digest := sha1.Sum(append(fill([]byte{purpose}), input...))
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		key = append(key, digest[:]...)
		// Each block of the input, as a big-endian number, gains the repeated digest and one.
		addend := fill(digest[:])
		for start := 0; start < len(input); start += width {
			for i, carry := width-1, 1; i >= 0; i, carry = i-1, carry>>8 {
				carry += int(input[start+i]) + int(addend[i])
				input[start+i] = byte(carry)
			}
		}
	}
	return key[:size]
}
