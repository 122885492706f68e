package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/liveroute/liveroute/events/route"
)

// item is one route from a file: liveroute's own, or an entry of configurable-http-proxy's listing.
type item struct {
	route    route.Route
	hubKey   string
	hubEntry json.RawMessage
	// first is set for the Hub's own route, from which the others take their error page.
	first bool
}

func (it item) String() string {
	if it.hubEntry != nil {
		return route.Quote(it.hubKey)
	}
	return name(it.route)
}

// readItems reads a file of routes: in JSON or YAML; one, a list, a listing, or several of those.
func readItems(content []byte) ([]item, error) {
	text, err := route.Text(content)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(text, []byte("ID ")) {
		return nil, errors.New("it is a table; list with -o json or -o yaml")
	}
	documents, err := documentsOf(text)
	if err != nil {
		return nil, err
	}
	var items []item
	for _, document := range documents {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(document, &fields)
		keys := slices.Sorted(maps.Keys(fields))
		if len(keys) > 0 && strings.HasPrefix(keys[0], "/") {
			for _, key := range keys {
				it, err := hubItem(key, fields[key])
				if err != nil {
					return nil, err
				}
				items = append(items, it)
			}
			continue
		}
		for _, raw := range routesOf(document, fields) {
			r, err := route.Parse(raw)
			if err == nil {
				r, err = r.WithImpliedIndex().Normalize(route.Defaults{})
			}
			if err != nil {
				return nil, fmt.Errorf("route %d: %w", len(items)+1, err)
			}
			items = append(items, item{route: r})
		}
	}
	return items, nil
}

// routesOf returns the routes in a document, whose fields are given if it is an object.
func routesOf(document json.RawMessage, fields map[string]json.RawMessage) []json.RawMessage {
	for key, value := range fields {
		if _, warned := fields["warnings"]; strings.EqualFold(key, "routes") && (len(fields) == 1 || (warned && len(fields) == 2)) {
			document = value
		}
	}
	var list []json.RawMessage
	if json.Unmarshal(document, &list) != nil {
		return []json.RawMessage{document}
	}
	return list
}

func hubItem(key string, raw json.RawMessage) (item, error) {
	var entry map[string]json.RawMessage
	if json.Unmarshal(raw, &entry) != nil || entry["target"] == nil || !strings.HasPrefix(key, "/") {
		return item{}, fmt.Errorf("%s is not a path with a target, as in configurable-http-proxy's listing", route.Quote(key))
	}
	// The proxy added these, not the Hub.
	delete(entry, "last_activity")
	delete(entry, "host")
	body, err := route.Marshal(entry)
	return item{hubKey: key, hubEntry: body, first: string(entry["hub"]) == "true"}, err
}

func documentsOf(text []byte) (documents []json.RawMessage, err error) {
	// JSON first: YAML would take most of it too, but not its tabs or all its escapes.
	values := json.NewDecoder(bytes.NewReader(text))
	for err == nil {
		var document json.RawMessage
		if err = values.Decode(&document); err == nil {
			documents = append(documents, document)
		}
	}
	if errors.Is(err, io.EOF) {
		return documents, nil
	}
	documents = nil
	for nodes := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		var document bytes.Buffer
		if err = nodes.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			err = writeJSON(&document, &node, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("it is neither JSON nor YAML: %w", err)
		}
		documents = append(documents, document.Bytes())
	}
}
