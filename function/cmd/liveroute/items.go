package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// item is one route from a file: one to add, one to delete, or an entry of configurable-http-proxy's listing.
type item struct {
	route route.Route
	// ref is what to delete, if deletes is set.
	ref     route.Ref
	deletes bool
	hub     *route.HubRoute
	// first is set for the Hub's own route, from which the others take their error page.
	first bool
	// place is its file and line.
	place string
	// typed is the argument that named it, if no file did.
	typed string
}

func (it item) String() string {
	if it.hub != nil {
		return route.Quote(it.hub.Key)
	}
	return cmp.Or(it.typed, name(it.route), it.ref.ID)
}

// itemReader reads one route in JSON.
type itemReader func(text []byte) (item, error)

func toAdd(text []byte) (item, error) {
	r, err := route.Parse(text)
	if err == nil && r.PathLooksLikeHost() {
		err = errHostInPath(r.Path)
	}
	if err == nil {
		r, err = r.WithImpliedIndex().Normalize(route.Defaults{})
	}
	return item{route: r}, err
}

func toDelete(text []byte) (item, error) {
	ref, err := route.ParseRef(text)
	if err == nil && (route.Route{Host: ref.Host, Path: ref.Path}).PathLooksLikeHost() {
		err = errHostInPath(ref.Path)
	}
	var about route.Result
	if err == nil {
		about, err = ref.Resolve(route.Defaults{})
	}
	return item{route: about.Route, ref: ref, deletes: true}, err
}

func errHostInPath(path string) error {
	host, below, _ := strings.Cut(path, "/")
	const refusal = "path %s seems to begin with a host; write host: %s and path: %s, or begin the path with a slash"
	return route.Invalid.Errorf(refusal, route.Quote(path), route.Quote(host), route.Quote("/"+below)).In("path")
}

// readItems reads a file of routes: in JSON or YAML; one, a list, a listing, or several of those. It names every mistake.
func readItems(file string, content []byte, read itemReader) (items []item, mistakes []error) {
	text, err := route.Text(content)
	var documents []value
	if bytes.HasPrefix(text, []byte("ID ")) {
		err = errors.New("it is a table; list with -o json or -o yaml")
	} else if err == nil {
		documents, err = documentsOf(text)
	}
	if err != nil {
		return nil, []error{fmt.Errorf("%s: %w", file, err)}
	}
	for _, document := range documents {
		for _, v := range routesOf(document) {
			it, faults := readItem(v, read)
			for _, f := range faults {
				mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", file, f.line, f.err))
			}
			if it.place = fmt.Sprint(file, ":", v.line); faults == nil {
				items = append(items, it)
			}
		}
	}
	return items, mistakes
}

// routesOf returns the routes in a document. Those of configurable-http-proxy's listing have their keys.
func routesOf(document value) []value {
	members := document.members()
	own := slices.DeleteFunc(slices.Clone(members), func(m value) bool { return m.key == "warnings" || m.key == "continue" })
	switch {
	case string(document.text) == "null":
		return nil
	case document.isList() || slices.ContainsFunc(members, func(m value) bool { return strings.HasPrefix(m.key, "/") }):
		return members
	case len(own) == 1 && strings.EqualFold(own[0].key, "routes"):
		own[0].key = ""
		return routesOf(own[0])
	}
	return []value{document}
}

type fault struct {
	line int
	err  error
}

// standIns are sound values for the fields that a route cannot just do without.
var standIns = map[string]string{"target": `"a:1"`, "host": `"a.example"`, "path": `"/"`, "port": "1"}

// readItem finds all of a route's mistakes, by reading it again without each field that has one.
func readItem(v value, read itemReader) (it item, faults []fault) {
	var fields []value
	var err error
	if v.key != "" {
		it, err = hubItem(v)
	} else if it, err = read(v.text); err != nil && v.isObject() {
		fields = v.members()
	}
	for err != nil {
		i, steps := -1, route.AsProblem(err).Field
		if len(steps) > 0 {
			i = indexOf(fields, steps[0])
		}
		if i < 0 && faults == nil {
			faults = []fault{{v.line, err}}
		}
		if i < 0 || fields[i].line == 0 { // the rest would only follow from a stand-in
			break
		}
		faults = append(faults, fault{lineOf(fields[i], steps[1:]), err})
		key := strings.ToLower(fields[i].key)
		if fields = slices.Delete(fields, i, i+1); key == "protocol" {
			break
		}
		for _, needed := range []string{key, "target"} {
			has := func(f value) bool {
				return strings.EqualFold(f.key, needed) || (needed == "target" && strings.EqualFold(f.key, "destinations"))
			}
			if standIns[needed] != "" && !slices.ContainsFunc(fields, has) {
				fields = append(fields, value{key: needed, text: json.RawMessage(standIns[needed])})
			}
		}
		_, err = read(objectOf(fields))
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return a.line - b.line })
	return it, faults
}

// indexOf returns the last of some members that a step leads to, or -1.
func indexOf(members []value, step string) int {
	for i, m := range slices.Backward(members) {
		if strings.EqualFold(cmp.Or(strings.TrimSpace(m.key), strconv.Itoa(i)), step) {
			return i
		}
	}
	return -1
}

// lineOf returns the line of that part of a field to which the steps lead, as far as the file has them.
func lineOf(field value, steps []string) int {
	for _, step := range steps {
		members := field.members()
		i := indexOf(members, step)
		if i < 0 {
			break
		}
		field = members[i]
	}
	return field.line
}

func objectOf(fields []value) []byte {
	var members [][]byte
	for _, f := range fields {
		key, _ := route.Marshal(f.key)
		members = append(members, slices.Concat(key, []byte(":"), f.text))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

func hubItem(v value) (item, error) {
	var entry map[string]json.RawMessage
	if json.Unmarshal(v.text, &entry) != nil || entry["target"] == nil || !strings.HasPrefix(v.key, "/") {
		return item{}, fmt.Errorf("%s is not a path with a target, as in configurable-http-proxy's listing", route.Quote(v.key))
	}
	// The proxy added these, not the Hub.
	delete(entry, "last_activity")
	delete(entry, "host")
	body, err := route.Marshal(entry)
	return item{hub: &route.HubRoute{Key: v.key, Entry: body}, first: string(entry["hub"]) == "true"}, err
}
