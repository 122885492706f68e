package settings

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"

	"github.com/liveroute/liveroute/events"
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
	tokens, _ := events.TokensInFile(t.file) // a file that has gone holds none, and a placeholder is none
	return append(tokens, t.fixed...)
}

// readTokens is read for a variable with tokens, in which the outer white space counts, and for one that names a file of them.
func readTokens(s source, variable, fileVariable string, dst *Tokens) {
	read(s, fileVariable, "", &dst.file, parseOptionalTokenFile)
	read(s, variable, "", &dst.fixed, func(string) ([]string, error) {
		tokens, err := events.TokensInVariable(s.lookup(variable, "").untrimmed)
		if err == nil && len(tokens) == 0 {
			err = errors.New("it holds no token")
		}
		return tokens, err
	})
}

func parseTokenFile(file string) (string, error) {
	tokens, err := events.TokensInFile(file)
	if err == nil && len(tokens) == 0 {
		err = fmt.Errorf("%s holds no token", file)
	}
	return file, err
}

// parseOptionalTokenFile accepts a file that is missing or blank, as for a key that a Secret does not have yet.
func parseOptionalTokenFile(file string) (string, error) {
	if _, err := events.TokensInFile(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return file, nil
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
