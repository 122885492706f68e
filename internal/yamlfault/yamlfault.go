// Package yamlfault names the likely cause where YAML's parser says only that a character is out of place.
package yamlfault

import (
	"bytes"
	"fmt"
	"regexp"
)

// causes are what editors, web pages and chats leave in a file.
var causes = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile("(?m)^ *```"), "is the fence of a Markdown code block; remove it"},
	{regexp.MustCompile(`(?m)^[ -]*(?:[^\s#:]+:)?\x{a0}`), "has a no-break space; type a plain one there"},
	{regexp.MustCompile(`(?m)^ *(?://|/\*)`), "is a comment that neither JSON nor YAML has; begin it with #"},
	{regexp.MustCompile(`(?m)^ *\t+[^\s#"{}\[\]]`), "is indented with a tab; use spaces"},
}

// Explain adds to the error of a text that is not YAML.
func Explain(text []byte, err error) error {
	for _, cause := range causes {
		if at := cause.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w; line %d %s", err, 1+bytes.Count(text[:at[0]], []byte("\n")), cause.words)
		}
	}
	return err
}
