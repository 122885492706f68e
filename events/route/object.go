package route

import (
	"regexp"
	"strconv"
	"strings"
)

// ObjectTarget is a parsed [scheme://]pod/NAME:PORT[/path] or [scheme://]svc/NAME:PORT[/path].
type ObjectTarget struct {
	// Target has the object's name, and no Port if that is given by PortName.
	Target
	// Kind is the word before the name, as it was written.
	Kind     string
	PortName string
}

// IsPod reports whether the object is a pod, and not a Service.
func (t ObjectTarget) IsPod() bool { return strings.HasPrefix(t.Kind, "po") }

var objectPattern = regexp.MustCompile(`(?i)^(\w+://)?(po|pods?|svc|services?)/([a-z0-9][a-z0-9.-]{0,252}):([a-z0-9-]{1,63})(/.*)?$`)

// ParseObjectTarget reads a target that names a pod or a Service as kubectl does. ok is false for any other.
// With protocol http, such a text is also a path on a Service called pod or svc, which is how ParseTarget reads it.
func ParseObjectTarget(field, text string, protocol Protocol) (t ObjectTarget, ok bool, err error) {
	parts := objectPattern.FindStringSubmatch(text)
	if parts == nil {
		return t, false, nil
	}
	scheme, name, port, path := parts[1], strings.ToLower(parts[3]), parts[4], parts[5]
	if _, err := strconv.Atoi(port); err != nil {
		t.PortName, port = strings.ToLower(port), "1"
	}
	t.Target, err = ParseTarget(field, scheme+"object:"+port+path, protocol)
	if t.Kind, t.Name = strings.ToLower(parts[2]), name; t.PortName != "" {
		t.Port = 0
	}
	return t, true, err
}

// checkTarget checks a target in either form, and returns its path.
func checkTarget(field, text string, protocol Protocol) (path string, err error) {
	object, ok, objectErr := ParseObjectTarget(field, text, protocol)
	if ok && (objectErr == nil || protocol != HTTP) {
		return object.Path, objectErr
	}
	t, err := ParseTarget(field, text, protocol)
	return t.Path, err
}
