// Package tokenlist reads the tokens in a file or a variable. Its errors never quote the text.
package tokenlist

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/liveroute/liveroute/events/route"
)

var (
	// A byte order mark stays in a Secret made from a file, and in files that were joined.
	plainLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
	comment    = regexp.MustCompile(`(^|[\s\v\x85\pZ])#.*`)
)

// FromFile returns the tokens in a file. A blank one has none, which is no error.
func FromFile(name string) ([]string, error) {
	text, err := os.ReadFile(name) //nolint:gosec // the operator names it
	if err != nil {
		return nil, err
	}
	var tokens []string
	if text, err = route.Text(text); err == nil {
		tokens, err = parse(string(text), true)
	}
	if err != nil {
		err = fmt.Errorf("%s: %v", name, err) //nolint:errorlint // wrapped, the problem from Text would blame a caller
	}
	return tokens, err
}

// FromVariable is FromFile for a variable's value. One without white space has
// no comments, since a generated token may begin with #.
func FromVariable(value string) ([]string, error) {
	return parse(value, strings.ContainsFunc(value, unicode.IsSpace))
}

func parse(text string, hasComments bool) (tokens []string, err error) {
	text = plainLines.Replace(text)
	for line := range strings.SplitSeq(text, "\n") {
		if hasComments {
			line = comment.ReplaceAllString(line, "")
		}
		for token := range strings.SplitSeq(line, ",") {
			if token = strings.TrimSpace(token); token != "" {
				tokens = append(tokens, token)
			}
		}
	}
	if len(tokens) == 0 && strings.TrimSpace(text) != "" {
		err = errors.New("it holds no token; a # at the start of a line or after white space starts a comment")
	}
	return tokens, err
}
