package gateway

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
)

// Gateway API does not say whether a path is matched before or after its escapes are decoded, and clients differ in what they escape.

// delimiters may stand in a path raw or escaped, and RFC 3986 lets a server tell the two apart.
const delimiters = "!$&'()*+,;=:@"

// prefixMatches returns the matches for a path in normal form and all below it. The first is for the path as it is.
func prefixMatches(path string) []gatewayv1.HTTPRouteMatch {
	decoded := route.DecodePath(path)
	spellings := []string{path}
	for _, raw := range []string{"", "@", "!'()*", delimiters} { // as Python, JupyterHub, JavaScript and browsers have it
		if spelling := escape(decoded, raw); !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	return matches(gatewayv1.PathMatchPathPrefix, spellings...)
}

// needsPattern reports whether a path has characters that a prefix cannot hold raw, so that only a pattern matches them where they are decoded first.
func needsPattern(path string) bool {
	return strings.ContainsFunc(route.DecodePath(path), func(c rune) bool { return mayBeDecoded(c) && !strings.ContainsRune(delimiters, c) })
}

func plain(c rune) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.ContainsRune("-._~/", c)
}

// mayBeDecoded leaves out the characters that would then mean something else.
func mayBeDecoded(c rune) bool { return !plain(c) && !strings.ContainsRune("%?#", c) }

// escape percent-encodes all but the plain characters and those in raw.
func escape(decoded, raw string) string {
	var text strings.Builder
	for _, b := range []byte(decoded) {
		if c := rune(b); plain(c) || strings.ContainsRune(raw, c) {
			text.WriteByte(b)
		} else {
			fmt.Fprintf(&text, "%%%02X", b)
		}
	}
	return text.String()
}

// pattern matches a path in any spelling. It keeps to what RE2 and PCRE read alike. Traefik does not anchor
// a pattern, and NGINX Gateway Fabric takes only one that begins with a slash and has no raw space or brace.
func pattern(decoded string) string {
	var text strings.Builder
	for _, c := range decoded {
		switch escaped := regexp.QuoteMeta(escape(string(c), "")); {
		case !mayBeDecoded(c):
			text.WriteString(escaped)
		case c < utf8.RuneSelf:
			fmt.Fprintf(&text, `(\x%02X|%s)`, c, escaped)
		default:
			fmt.Fprintf(&text, "(%c|%s)", c, escaped)
		}
	}
	return "/?^" + text.String() + "(/.*)?$"
}

func matches(kind gatewayv1.PathMatchType, values ...string) (all []gatewayv1.HTTPRouteMatch) {
	for _, value := range values {
		all = append(all, gatewayv1.HTTPRouteMatch{Path: &gatewayv1.HTTPPathMatch{Type: &kind, Value: &value}})
	}
	return all
}
