package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// source is a place where settings stand. Each setting has a name in the
// environment and a name in the file, so that one reading serves both.
type source interface {
	lookup(variable, field string) value
	fail(err error)
}

// value is a setting as it was written: as text, or in the file as a map too.
type value struct {
	text  string
	pairs map[string]string
	// where locates it for the operator, even if it is not set.
	where string
	// untrimmed is a variable's whole value.
	untrimmed string
}

func (v value) set() bool { return v.text != "" || v.pairs != nil }

// read parses a setting into dst, unless it is not set.
func read[T any](s source, variable, field string, dst *T, parse func(string) (T, error)) {
	v := s.lookup(variable, field)
	if !v.set() {
		return
	}
	parsed, err := parse(v.text)
	if v.pairs != nil {
		err = errors.New("must be text or a list, not a map")
	}
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", v.where, err))
		return
	}
	*dst = parsed
}

// readMap is read for a map, which as text is key=value,key=value.
func readMap[K comparable](s source, variable, field string, dst *map[K]string, parse func(key, value string) (K, error)) {
	v := s.lookup(variable, field)
	if !v.set() {
		return
	}
	pairs := map[string]string{}
	maps.Copy(pairs, v.pairs)
	for _, pair := range split(v.text) {
		key, text, ok := strings.Cut(pair, "=")
		if !ok {
			s.fail(fmt.Errorf("%s: %q is a key without a value", v.where, pair))
			return
		}
		pairs[strings.TrimSpace(key)] = strings.TrimSpace(text)
	}
	*dst = map[K]string{}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		parsed, err := parse(key, pairs[key])
		if err != nil {
			s.fail(fmt.Errorf("%s: %w", v.where, err))
		}
		(*dst)[parsed] = pairs[key]
	}
}

// listOf makes the parser of a list from that of an item. Commas or white space part the items, and repeats are dropped.
func listOf[T comparable](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		var list []T
		for _, item := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
			parsed, err := parse(item)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(list, parsed) {
				list = append(list, parsed)
			}
		}
		if len(list) == 0 {
			return nil, errors.New("the list is empty")
		}
		return list, nil
	}
}

// environment is the source of a function without a file. It collects the mistakes of all sources.
type environment struct {
	values map[string]string
	errs   []error
	// known are the variables that were asked for.
	known []string
}

func (e *environment) lookup(variable, _ string) value {
	if e.known = append(e.known, variable); isServiceLink(variable, e.values[variable]) {
		return value{where: variable}
	}
	return value{text: strings.TrimSpace(e.values[variable]), where: variable, untrimmed: e.values[variable]}
}

func (e *environment) fail(err error) {
	if !slices.ContainsFunc(e.errs, func(known error) bool { return known.Error() == err.Error() }) {
		e.errs = append(e.errs, err)
	}
}
