package events

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/liveroute/liveroute/events/route"
)

const (
	space = `[\s\v\x85\pZ]` // as for unicode.IsSpace
	// placeholders are as func, Helm, Kubernetes and shells write them.
	placeholders = `\{\{.*?\}\}|\$\(.*?\)|\$\{.*?\}|\$[A-Z_][A-Z0-9_]*|%[A-Z_][A-Z0-9_]*%`
)

var (
	// A byte order mark stays in a Secret made from a file, and in files that were joined.
	plainLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
	comment    = regexp.MustCompile(`(^|` + space + `)#.*`)
	// listItem captures a placeholder, which may hold commas, or else a token.
	listItem = regexp.MustCompile(space + `*["']?(` + placeholders + `)["']?` + space + `*(?:,|$)|([^,]*),?`)
)

// TokensInFile returns the tokens in a file. Its error never quotes the text.
// A blank one has none, which is no error.
// A placeholder is an error, and the real tokens beside it are still returned.
func TokensInFile(name string) ([]string, error) {
	text, err := os.ReadFile(name) //nolint:gosec // the operator names it
	if err != nil {
		return nil, err
	}
	var tokens []string
	if text, err = route.Text(text); err == nil {
		tokens, err = parseTokens(string(text), true)
	}
	if err != nil {
		err = fmt.Errorf("%s: %v", name, err) //nolint:errorlint // wrapped, the problem from Text would blame a caller
	}
	return tokens, err
}

// TokensInVariable is TokensInFile for a variable's value. One without white space has
// no comments, since a generated token may begin with #.
func TokensInVariable(value string) ([]string, error) {
	return parseTokens(value, strings.ContainsFunc(value, unicode.IsSpace))
}

func parseTokens(text string, hasComments bool) (tokens []string, err error) {
	text = plainLines.Replace(text)
	for i, line := range strings.Split(text, "\n") {
		if hasComments {
			line = comment.ReplaceAllString(line, "")
		}
		for _, item := range listItem.FindAllStringSubmatch(line, -1) {
			if placeholder, token := item[1], strings.TrimSpace(item[2]); token != "" {
				tokens = append(tokens, token)
			} else if placeholder != "" && err == nil {
				err = fmt.Errorf("line %d holds a placeholder that nothing filled in, which anyone could guess; put the token itself there "+
					"(func run reads no Secret: for that, write {{ env:NAME }} in func.yaml and export NAME)", i+1)
			}
		}
	}
	if err == nil && len(tokens) == 0 && strings.TrimSpace(text) != "" {
		err = errors.New("it holds no token; a # at the start of a line or after white space starts a comment")
	}
	return tokens, err
}
