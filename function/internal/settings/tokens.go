package settings

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"os"

	"github.com/liveroute/liveroute/events/route"
)

// Tokens are the secrets that a caller may present. There can be several, so
// that one can be replaced without a gap.
type Tokens struct {
	fixed []string
	// file is read each time, so that a mounted Secret's rotation needs no restart.
	file string
}

func (t Tokens) all() []string {
	if t.file == "" {
		return t.fixed
	}
	tokens, _ := readTokens(t.file) // a file that has gone holds none
	return append(tokens, t.fixed...)
}

func readTokens(file string) ([]string, error) {
	text, err := os.ReadFile(file) //nolint:gosec // the operator names it
	if err == nil {
		text, err = route.Text(text)
	}
	return split(string(text)), err
}

func parseTokenFile(file string) (string, error) {
	tokens, err := readTokens(file)
	if err == nil && len(tokens) == 0 {
		err = fmt.Errorf("%s holds no token", file)
	}
	return file, err
}

// Set reports whether the operator provided for any token.
func (t Tokens) Set() bool { return len(t.fixed) > 0 || t.file != "" }

// Has reports whether token is one of them, in a time that does not tell how close it came.
func (t Tokens) Has(token string) bool {
	if token == "" {
		return false
	}
	given, match := sha256.Sum256([]byte(token)), 0
	for _, known := range t.all() {
		sum := sha256.Sum256([]byte(known))
		match |= subtle.ConstantTimeCompare(given[:], sum[:])
	}
	return match == 1
}
