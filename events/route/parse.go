package route

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// input is what a caller may send: a route, or an earlier result.
type input struct {
	Route
	ID     string          `json:"id"`
	Status json.RawMessage `json:"status"`
}

// Parse reads a route from JSON as people write it. Of an earlier result's id
// and status, only the Provenance is kept. The route is not yet in normal form.
//
// An empty path with no host is refused: it is usually a variable that was not
// set, and would replace the route that catches everything.
func Parse(body []byte) (Route, error) {
	var in input
	err := Decode(body, &in)
	if Is(err, Invalid) && hasField(body, "specversion") {
		return Route{}, Invalid.Errorf("this is a whole CloudEvent, and not a route; post it to / with Content-Type: application/cloudevents+json, or send only its data")
	}
	protocol, _ := normalProtocol(in.Protocol)
	if err == nil && protocol == HTTP && in.Host+in.Path == "" && hasField(body, "path") {
		return Route{}, Invalid.Errorf(`path is empty; write "/" for the root`).In("path")
	}
	if err == nil && in.Allow == nil && hasField(body, "allow") { // as in YAML whose names are all commented out
		return Route{}, errAllowsNobody().In("allow")
	}
	if bytes.HasPrefix(in.Status, []byte("{")) && json.Unmarshal(in.Status, &in.Earlier) != nil && err == nil {
		return Route{}, Invalid.Errorf("status: its origin or pods are not as in a result; leave status out").In("status")
	}
	return in.Route, err
}

// hasField reports whether a body is an object that names a field, even as null.
func hasField(body []byte, name string) (found bool) {
	text, err := Document(body)
	if err != nil {
		return false
	}
	_ = entries(bytes.TrimSpace(text), '{', "", maxEntries, func(key string, _ json.RawMessage) error {
		found = found || strings.EqualFold(key, name)
		return nil
	})
	return found
}

// ParseRef reads the name of a route from JSON, which may be a whole route or result.
func ParseRef(body []byte) (Ref, error) {
	var in struct {
		input
		Path *string `json:"path"`
	}
	if err := Decode(body, &in); err != nil {
		return Ref{}, err
	}
	ref := Ref{ID: in.ID, Host: in.Host, Port: in.Port, Protocol: in.Protocol, Namespace: in.Namespace, Class: in.Class}
	if in.Path != nil {
		if strings.TrimSpace(*in.Path) == "" {
			return Ref{}, Invalid.Errorf(`path is empty; the root route's path is "/"`).In("path")
		}
		ref.Path = *in.Path
	}
	return ref, nil
}

// DecodeQuery reads a URL's query into the struct v, by the rules of Decode.
// An empty value is refused, since it is usually a variable that was not set.
func DecodeQuery(rawQuery string, v any) error {
	pairs := strings.Split(rawQuery, "&")
	for i, pair := range pairs {
		// An encoder that writes a space as + escapes slashes too. So this was pasted, and + is itself.
		if strings.Contains(pair, "/") {
			pairs[i] = strings.ReplaceAll(pair, "+", "%2B")
		}
	}
	query, err := url.ParseQuery(strings.Join(pairs, "&"))
	if err != nil {
		return Invalid.Errorf("the query is not URL-encoded")
	}
	fields := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 {
			return Invalid.Errorf("%s is given twice", Quote(name))
		}
		if strings.TrimSpace(query.Get(name)) == "" {
			return Invalid.Errorf("%s is empty in the query", Quote(name))
		}
		if fields[name] = query.Get(name); strings.EqualFold(name, "path") {
			fields[name] = strings.ReplaceAll(fields[name], " ", "%20") // it came encoded, so it stays
		}
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return Decode(body, v)
}
