package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/liveroute/liveroute/events/route"
)

// The usual converters go through Go's maps and floats. These keep the order of
// keys and the spelling of numbers, so that a route's data comes back unchanged.

func writeYAML(w io.Writer, jsonText []byte) error {
	values := json.NewDecoder(bytes.NewReader(jsonText))
	values.UseNumber()
	node, err := nodeOf(values)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(node)
}

func nodeOf(values *json.Decoder) (*yaml.Node, error) {
	token, err := values.Token()
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		err = node.Encode(token)
	case json.Delim:
		node = &yaml.Node{Kind: map[json.Delim]yaml.Kind{'{': yaml.MappingNode, '[': yaml.SequenceNode}[token]}
		for values.More() {
			child, err := nodeOf(values)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = values.Token()
	}
	return node, err
}

// maxExpanded bounds what aliases can make of a small file.
const maxExpanded = 256 << 20

// jsonWriter writes YAML as JSON, with each value on the line that it had.
type jsonWriter struct {
	text bytes.Buffer
	line int
}

func (out *jsonWriter) write(node *yaml.Node, depth int) error {
	if depth > 2*route.MaxNesting || out.text.Len() > maxExpanded {
		return fmt.Errorf("line %d: it is nested too deep, or too large", node.Line)
	}
	for ; out.line < node.Line; out.line++ {
		out.text.WriteByte('\n')
	}
	switch node.Kind {
	case yaml.AliasNode:
		return out.write(node.Alias, depth+1)
	case yaml.ScalarNode:
		return writeScalar(&out.text, node)
	}
	brackets, items := "[]", node.Content
	if node.Kind == yaml.MappingNode {
		brackets, items = "{}", merged(node, depth)
	}
	out.text.WriteByte(brackets[0])
	for i, item := range items {
		switch isKey := node.Kind == yaml.MappingNode && i%2 == 0; {
		case i > 0 && (isKey || node.Kind != yaml.MappingNode):
			out.text.WriteByte(',')
		case i > 0:
			out.text.WriteByte(':')
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			item = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item.Value, Line: item.Line}
		}
		if err := out.write(item, depth+1); err != nil {
			return err
		}
	}
	return out.text.WriteByte(brackets[1])
}

// merged returns a map's keys and values in turn, with those that << brings in.
func merged(node *yaml.Node, depth int) (pairs []*yaml.Node) {
	var inherited []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		if from := pair[1].Alias; pair[0].ShortTag() == "!!merge" && from != nil && from.Kind == yaml.MappingNode && depth < route.MaxNesting {
			inherited = merged(from, depth+1)
		} else {
			pairs, seen[pair[0].Value] = append(pairs, pair...), true
		}
	}
	for pair := range slices.Chunk(inherited, 2) {
		if !seen[pair[0].Value] {
			pairs = append(pairs, pair...)
		}
	}
	return pairs
}

func writeScalar(out *bytes.Buffer, node *yaml.Node) error {
	var value any = node.Value
	switch tag := node.ShortTag(); {
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		value = json.Number(node.Value)
	case tag == "!!null" || tag == "!!bool":
		if err := node.Decode(&value); err != nil {
			return err
		}
	}
	text, err := route.Marshal(value)
	out.Write(text)
	return err
}
