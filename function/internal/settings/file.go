package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/liveroute/liveroute/events/route"
)

const maxFile = 1 << 20 // as for a ConfigMap

// section is a map in the file: the whole, the classes or tenants, or one of them.
type section struct {
	env    *environment
	file   string
	path   string // as in tenants.team-a, with a final dot
	line   int
	fields map[string]yaml.Node
	lines  map[string]int // of the fields' names
	known  []string       // the fields asked for
	// inherits lets the environment fill in what the file leaves out.
	inherits bool
}

// readFile returns the top of the file. If that cannot be read, it is empty.
func readFile(env *environment, name string) *section {
	top := &section{env: env, file: name, line: 1}
	node, err := parseFile(name)
	if err != nil {
		env.fail(fmt.Errorf("%s (LIVEROUTE_CONFIG): %w", name, err))
		return top
	}
	return top.enter("", 1, node)
}

func parseFile(name string) (node yaml.Node, err error) {
	file, err := os.Open(name) //nolint:gosec // the operator names it
	if err != nil {
		return node, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(text) > maxFile {
		return node, errors.New("it is larger than 1 MiB")
	}
	if err == nil {
		text, err = route.Text(text)
	}
	if err != nil {
		return node, err
	}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&node); err != nil && !errors.Is(err, io.EOF) {
		return node, route.ExplainYAML(text, err)
	}
	var more any
	if err := documents.Decode(&more); more != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return node, errors.Join(errors.New("it holds more than one YAML document"), err)
	}
	if len(node.Content) > 0 {
		node = *node.Content[0]
	}
	return node, nil
}

func (s *section) enter(name string, line int, node yaml.Node) *section {
	child := &section{env: s.env, file: s.file, path: strings.TrimPrefix(s.path+name+".", "."), line: line, lines: map[string]int{}}
	if node.Alias != nil {
		node = *node.Alias
	}
	switch {
	case node.IsZero() || node.Tag == "!!null":
	case node.Kind != yaml.MappingNode:
		s.fail(fmt.Errorf("%s: must be a map of names to values", s.where(name)))
	default:
		// Decoding follows merge keys, and refuses a name that stands twice.
		if err := node.Decode(&child.fields); err != nil {
			s.fail(fmt.Errorf("%s: %w", s.where(name), err))
		}
		for i := 0; i < len(node.Content); i += 2 {
			child.lines[node.Content[i].Value] = node.Content[i].Line
		}
	}
	return child
}

func (s *section) lineOf(field string) int {
	return cmp.Or(s.lines[field], s.fields[field].Line, s.line)
}

func (s *section) where(field string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d: %s%s", s.file, s.lineOf(field), s.path, field), ": ")
}

// entries returns the sections below a field, by name. If there are none, that
// is one named default, which the environment describes.
func (s *section) entries(field string) map[string]source {
	s.known = append(s.known, field)
	all, entries := s.enter(field, s.lineOf(field), s.fields[field]), map[string]source{}
	for name, node := range all.fields {
		if err := checkName(name); err != nil {
			s.fail(fmt.Errorf("%s: %w", all.where(name), err))
		}
		entry := all.enter(name, all.lineOf(name), node)
		entry.inherits, entries[name] = name == DefaultName, entry
	}
	if len(entries) == 0 {
		entries[DefaultName] = s.env
	}
	return entries
}

func (s *section) fail(err error) { s.env.fail(err) }

func (s *section) lookup(variable, field string) value {
	if field != "" && !slices.Contains(s.known, field) {
		s.known = append(s.known, field)
	}
	node, inFile := s.fields[field]
	// The two ways to find Traefik exclude each other, so one in the file overrides both.
	_, byList := s.fields["traefikAPI"]
	_, byService := s.fields["traefikService"]
	overridden := (field == "traefikService" && byList) || (field == "traefikAPI" && byService)
	if inherited := s.env.lookup(variable, ""); s.inherits && !inFile && !overridden && inherited.set() {
		return inherited
	}
	v := value{where: s.where(field)}
	if !inFile || field == "" {
		return v
	}
	var items []string
	if node.Decode(&v.text) == nil {
		v.text = strings.TrimSpace(v.text)
	} else if node.Decode(&items) == nil {
		v.text = strings.Join(items, "\n")
	} else if err := node.Decode(&v.pairs); err != nil {
		s.fail(fmt.Errorf("%s: must be text, a list of it, or a map of it", v.where))
		return v
	}
	// An empty list of hosts must not come to mean all of them.
	if !v.set() {
		s.fail(fmt.Errorf("%s: is empty; leave the field out for its default", v.where))
	}
	return v
}

// finish reports the fields that nothing asked for.
func finish(s source) {
	if s, ok := s.(*section); ok {
		for _, field := range slices.Sorted(maps.Keys(s.fields)) {
			if !slices.Contains(s.known, field) {
				s.fail(fmt.Errorf("%s: unknown field; the fields are %s", s.where(field), strings.Join(s.known, ", ")))
			}
		}
	}
}
