package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/liveroute/liveroute/events/route"
)

// value is a JSON value from a file. Its line ends stand where the file's did.
type value struct {
	// key is its name, if it is the member of an object.
	key  string
	text json.RawMessage
	// line is where its key begins, or else it does. textLine is where it does.
	line, textLine int
}

func (v value) isObject() bool { return v.text[0] == '{' }

func (v value) isList() bool { return v.text[0] == '[' }

// members returns those of an object, or the items of a list.
func (v value) members() (all []value) {
	values := lineDecoder{Decoder: json.NewDecoder(bytes.NewReader(v.text)), text: v.text, line: v.textLine}
	if _, _ = values.Token(); !v.isObject() && !v.isList() {
		return nil
	}
	for values.More() {
		var key json.Token
		if v.isObject() {
			key, _ = values.Token()
		}
		keyLine := values.lineAt(int(values.InputOffset()))
		member, _ := values.next() // it was valid as a whole
		if member.key, _ = key.(string); v.isObject() {
			member.line = keyLine
		}
		all = append(all, member)
	}
	return all
}

// lineDecoder is a decoder that knows the line of each value.
type lineDecoder struct {
	*json.Decoder
	text         []byte
	offset, line int
}

func (d *lineDecoder) lineAt(offset int) int {
	d.line, d.offset = d.line+bytes.Count(d.text[d.offset:offset], []byte("\n")), offset
	return d.line
}

func (d *lineDecoder) next() (v value, err error) {
	if err = d.Decode(&v.text); err == nil {
		v.line = d.lineAt(int(d.InputOffset()) - len(v.text))
		v.textLine = v.line
	}
	return v, err
}

// documentsOf returns the documents in JSON or YAML.
func documentsOf(text []byte) (documents []value, _ error) {
	// JSON first: YAML would take most of it too, but not its tabs or all its escapes.
	for values := (lineDecoder{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}); ; {
		document, err := values.next()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			break
		}
		documents = append(documents, document)
	}
	documents = nil
	for nodes := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		err := nodes.Decode(&node)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var out jsonWriter
		var line int
		if err == nil {
			line = node.Content[0].Line
			out.line = line
			err = out.write(node.Content[0], 0)
		}
		if err != nil {
			return nil, fmt.Errorf("it is neither JSON nor YAML: %w", route.ExplainYAML(text, err))
		}
		documents = append(documents, value{text: out.text.Bytes(), line: line, textLine: line})
	}
}
