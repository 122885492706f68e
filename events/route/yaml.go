package route

import (
	"bytes"
	"fmt"
	"regexp"
)

// yamlFaults are what editors, web pages and chats leave in a file.
var yamlFaults = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile("(?m)^ *```"), "is the fence of a Markdown code block; remove it"},
	{regexp.MustCompile(`(?m)^[ -]*(?:[^\s#:]+:)?\x{a0}`), "has a no-break space; type a plain one there"},
	{regexp.MustCompile(`(?m)^ *(?://|/\*)`), "is a comment that neither JSON nor YAML has; begin it with #"},
	{regexp.MustCompile(`(?m)^ *\t+[^\s#"{}\[\]]`), "is indented with a tab; use spaces"},
}

// ExplainYAML names the likely cause where the parser says only that a character is out of place.
func ExplainYAML(text []byte, err error) error {
	for _, cause := range yamlFaults {
		if at := cause.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w; line %d %s", err, 1+bytes.Count(text[:at[0]], []byte("\n")), cause.words)
		}
	}
	return err
}
