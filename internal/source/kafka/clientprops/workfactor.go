package clientprops

import (
	"encoding/asn1"
	"fmt"
)

// A file states how much work it takes to derive its key from the password, and the libraries do whatever it says.
const (
	maxIterations = 10_000_000
	// maxScryptBytes bounds 128·N·r·p. OpenSSL's default is 16 MiB.
	maxScryptBytes = 64 << 20
	// maxNesting is deeper than any part of a PKCS#12 file.
	maxNesting = 24
)

var errTooCostly = fmt.Errorf("it is damaged, or opening it takes more than the limit of %d iterations or %d MiB for scrypt",
	maxIterations, maxScryptBytes>>20)

// isTooCostly searches a PKCS#8 key or a PKCS#12 file for work factors beyond the limits. In every scheme they are
// the integers that directly follow a salt: the iterations and perhaps a key length, or scrypt's N, r and p.
func isTooCostly(der []byte, depth int) bool {
	for len(der) > 0 && depth < maxNesting {
		var element asn1.RawValue
		var err error
		if der, err = asn1.Unmarshal(der, &element); err != nil {
			return false // ciphertext, or damage that the library reports
		}
		isOctets := element.Class == asn1.ClassUniversal && element.Tag == asn1.TagOctetString
		if isOctets && exceedsLimits(leadingIntegers(der)) {
			return true
		}
		if (isOctets || element.IsCompound) && isTooCostly(element.Bytes, depth+1) {
			return true
		}
	}
	return false
}

// leadingIntegers returns floats, whose product cannot overflow.
func leadingIntegers(der []byte) (numbers []float64) {
	for {
		var n int64
		var err error
		if der, err = asn1.Unmarshal(der, &n); err != nil {
			return numbers
		}
		numbers = append(numbers, float64(n))
	}
}

func exceedsLimits(factors []float64) bool {
	if len(factors) >= 3 {
		return 128*factors[0]*factors[1]*factors[2] > maxScryptBytes
	}
	return len(factors) > 0 && factors[0] > maxIterations
}
