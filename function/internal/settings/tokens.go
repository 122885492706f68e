package settings

import (
	"crypto/sha256"
	"crypto/subtle"
)

// Tokens are the secrets that a caller may present. There can be several, so
// that one can be replaced without a gap.
type Tokens struct {
	fixed []string
}

// Set reports whether the operator provided for any token.
func (t Tokens) Set() bool { return len(t.fixed) > 0 }

// Has reports whether token is one of them, in a time that does not tell how close it came.
func (t Tokens) Has(token string) bool {
	given, match := sha256.Sum256([]byte(token)), 0
	for _, known := range t.fixed {
		sum := sha256.Sum256([]byte(known))
		match |= subtle.ConstantTimeCompare(given[:], sum[:])
	}
	return match == 1
}
