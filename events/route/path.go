package route

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// NormalPath returns a URL path in normal form: percent-encoded, with a leading
// slash and no final one. Errors name the path as field.
func NormalPath(field, path string) (string, error) {
	path = strings.TrimSpace(path)
	if len(path) > MaxPath {
		return "", TooLarge.Errorf("%s is longer than %d bytes", field, MaxPath)
	}
	if strings.ContainsAny(path, "?#") {
		return "", Invalid.Errorf("%s holds a query or fragment; write a literal ? as %%3F and # as %%23", field)
	}
	if strings.Contains(path, "://") {
		return "", Invalid.Errorf("%s is a URL; give its path alone", field)
	}
	path = strings.TrimPrefix(strings.TrimRight(path, "/"), "/")
	if path == "" {
		return "/", nil
	}
	segments := strings.Split(path, "/")
	if len(segments) > MaxSegments {
		return "", TooLarge.Errorf("%s has more than %d segments", field, MaxSegments)
	}
	for i, raw := range segments {
		segment, err := url.PathUnescape(raw)
		if err != nil {
			return "", Invalid.Errorf("%s has a broken escape in %s; write a literal %% as %%25", field, Quote(raw))
		}
		if fault := segmentFault(segment); fault != "" {
			return "", Invalid.Errorf("%s %s", field, fault)
		}
		segments[i] = url.PathEscape(segment)
	}
	path = "/" + strings.Join(segments, "/")
	if len(path) > MaxPath {
		return "", TooLarge.Errorf("%s is longer than %d bytes once percent-encoded", field, MaxPath)
	}
	return path, nil
}

// segmentFault says why no rule could match a decoded segment exactly.
func segmentFault(segment string) string {
	name, _, _ := strings.Cut(segment, ";")
	switch {
	case segment == "":
		return "has an empty segment (//), which Traefik removes before matching"
	case name == "." || name == "..":
		return "has a . or .. segment, which Traefik removes before matching"
	case strings.Contains(segment, "/"):
		return "has an encoded slash (%2F), which some Traefik versions take for a real one"
	case !utf8.ValidString(segment):
		return "is not UTF-8 once decoded"
	case strings.ContainsFunc(segment, unicode.IsControl):
		return "has a control character"
	}
	return ""
}

// DecodePath returns the characters that a path in normal form stands for.
func DecodePath(normal string) string {
	decoded, err := url.PathUnescape(normal)
	if err != nil {
		return normal
	}
	return decoded
}

// Segments splits a path in normal form. The root has none.
func Segments(normal string) []string {
	return strings.FieldsFunc(normal, func(r rune) bool { return r == '/' })
}

// Prefixes returns the root, each path between that and one in normal form, and then that one.
func Prefixes(normal string) (all []string) {
	segments := Segments(normal)
	for depth := range len(segments) + 1 {
		all = append(all, "/"+strings.Join(segments[:depth], "/"))
	}
	return all
}

// Under reports whether path is prefix or lies below it. Both are in normal form.
func Under(path, prefix string) bool {
	return prefix == "/" || path == prefix || strings.HasPrefix(path, prefix+"/")
}

// normalPagePath is NormalPath for a page to be fetched, where a final slash counts.
func normalPagePath(field, path string) (string, error) {
	normal, err := NormalPath(field, path)
	if err == nil && normal != "/" && strings.HasSuffix(strings.TrimSpace(path), "/") {
		normal += "/"
	}
	return normal, err
}
