package api

import "strings"

// MarkStart opens the comment with which liveroute ends each of its rules.
const MarkStart = "/* liveroute "

// Mark is how that comment begins in the rules of a revision, a route or a tenant.
type Mark string

// MarkOf returns the mark of a revision. Without one it stands for all of the route's, and without an id for all of the tenant's.
func MarkOf(tenant, id, revision string) Mark {
	if id == "" {
		return Mark(MarkStart + tenant + "/")
	}
	return Mark(MarkStart + tenant + "/" + id + " " + revision)
}

// On reports whether a rule bears the mark. Only the last comment counts, since a quoted path may look like one.
func (m Mark) On(rule string) bool {
	i := strings.LastIndex(rule, MarkStart)
	return i >= 0 && strings.HasPrefix(rule[i:], string(m))
}
