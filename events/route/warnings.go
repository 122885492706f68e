package route

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Warnings says what is legal but probably not meant, one line each.
type Warnings []string

// With returns the warnings and some more, each once.
func (w Warnings) With(more ...string) Warnings {
	for _, warning := range more {
		if warning != "" && !slices.Contains(w, warning) {
			w = append(slices.Clip(w), warning)
		}
	}
	return w
}

// patternLike matches how other routers and shells write a wildcard, a parameter or a variable.
var patternLike = regexp.MustCompile(`\*|\{.*\}|<.*>|/:\w|\$[A-Za-z_(]`)

// Warnings says what is legal but probably not meant in a route in normal form.
func (r Route) Warnings() (w Warnings) {
	path := DecodePath(r.Path)
	if patternLike.MatchString(path) {
		w = w.With("paths are no patterns, so " + Quote(path) + " matches only that very text; a route takes all that lies below its path")
	}
	if !norm.NFC.IsNormalString(path) {
		w = w.With("the path has an accent that stands apart from its letter, as in a Mac's file names, so the URL that people type will not match; type it anew")
	}
	return w
}

// hostLike matches shop.example.org and example.org/, but neither robots.txt nor v1.0/api.
var hostLike = regexp.MustCompile(`^(([^/.]+\.){2,}[^/.]+(/|$)|[^/.]+\.[A-Za-z]{2,}/)`)

// PathLooksLikeHost reports whether a route, as it was written, has no host but a path that seems to begin with one.
func (r Route) PathLooksLikeHost() bool {
	return strings.TrimSpace(r.Host) == "" && hostLike.MatchString(strings.TrimSpace(r.Path))
}
