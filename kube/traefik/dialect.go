package traefik

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
)

// A dialect is how a Traefik version reads a request's path before matching it.
const (
	// plainDialect is for a path that every version reads alike.
	plainDialect = ""
	// decodedDialect is for Traefik before 2.11.25 and 3.4.1, which undoes every escape.
	decodedDialect = "decoded"
	// escapedDialect is for later versions, where a reserved character and its escape differ.
	escapedDialect = "escaped"
	// mixedDialect is for replicas of both kinds, as during an upgrade.
	mixedDialect = "mixed"
)

// reserved holds the characters that a client may send either raw or escaped.
const reserved = "!$&'()*+,:;=@[]"

// clients holds, for well-known URL encoders, the reserved characters they leave raw.
var clients = []string{
	reserved,        // browsers
	"!$&'()*+,:;=@", // encodeURI
	"$&+,:;=@",      // Go's URL.String
	"$&+:=@",        // Go's PathEscape, and our normal form
	"!'()*",         // encodeURIComponent
	"@",             // JupyterHub
	"",              // Python's quote
}

// isSensitive reports whether the rule for a path depends on Traefik's version.
func isSensitive(path string) bool {
	return strings.ContainsAny(route.DecodePath(path), reserved+"?#%{}")
}

// hasBraces reports whether the v2 rule syntax would take a path for a pattern.
func hasBraces(path string) bool { return strings.ContainsAny(route.DecodePath(path), "{}") }

// spellings returns each form in which Traefik may see a decoded path.
func spellings(d, path string) []string {
	if d == plainDialect || d == decodedDialect {
		return []string{path}
	}
	var all []string
	if d == mixedDialect {
		all = append(all, path)
	}
	for _, raw := range rawSets(path) {
		var s strings.Builder
		for _, c := range []byte(path) {
			if strings.IndexByte(reserved+"?#%", c) >= 0 && strings.IndexByte(raw, c) < 0 {
				fmt.Fprintf(&s, "%%%02X", c)
			} else {
				s.WriteByte(c)
			}
		}
		all = append(all, s.String())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// rawSets returns every choice of which reserved characters in path stay raw,
// or the choices of known clients where that would make the rule too long.
func rawSets(path string) []string {
	sets := []string{""}
	for _, c := range reserved {
		if !strings.ContainsRune(path, c) {
			continue
		}
		if len(sets) == 8 {
			return clients
		}
		for _, set := range slices.Clone(sets) {
			sets = append(sets, set+string(c))
		}
	}
	return sets
}

// dialectOf returns the dialect in which Traefik v matches path exactly.
func dialectOf(v *version.Version, path string) (string, error) {
	if v.Major() < 3 && hasBraces(path) {
		return "", route.Invalid.Errorf("path holds a brace, which Traefik %s takes for a pattern; rename it, or use Traefik 3", v)
	}
	since := version.MustParseGeneric("3.4.1")
	if v.Major() < 3 {
		since = version.MustParseGeneric("2.11.25")
	}
	if v.AtLeast(since) {
		return escapedDialect, nil
	}
	// Such a rule would start to match another path once Traefik is upgraded.
	if strings.Contains(route.DecodePath(path), "%") {
		return "", route.Invalid.Errorf("path holds a literal %%, which Traefik %s cannot tell from an escape; rename it, or use Traefik %s or later", v, since)
	}
	return decodedDialect, nil
}

// commonDialect returns the dialect in which replicas of some versions all match path exactly. One that is nil is left out.
func commonDialect(versions []*version.Version, path string) (string, error) {
	common := plainDialect
	for _, v := range versions {
		if v == nil {
			continue
		}
		d, err := dialectOf(v, path)
		if err != nil {
			return "", err
		}
		if common != plainDialect && common != d {
			d = mixedDialect
		}
		common = d
	}
	return common, nil
}

// anyDialect writes a path for a Traefik of unknown version.
func anyDialect(path string) string {
	switch {
	case strings.Contains(route.DecodePath(path), "%"):
		return escapedDialect // decoded, a literal % would match another path
	case isSensitive(path):
		return mixedDialect
	}
	return plainDialect
}
