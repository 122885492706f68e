package settings

import (
	"fmt"
	"strings"
)

// source is a place where settings stand. Each setting has a name in the
// environment and a name in the file, so that one reading serves both.
type source interface {
	// lookup returns the setting's text, and the words that locate it for the operator.
	lookup(variable, field string) (text, where string)
	fail(err error)
}

// read parses a setting into dst, unless it is not set.
func read[T any](s source, variable, field string, dst *T, parse func(string) (T, error)) {
	text, where := s.lookup(variable, field)
	if text == "" {
		return
	}
	value, err := parse(text)
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", where, err))
		return
	}
	*dst = value
}

// listOf makes the parser of a list from that of an item.
func listOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		var list []T
		for _, item := range split(text) {
			value, err := parse(item)
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		if len(list) == 0 {
			return nil, fmt.Errorf("the list is empty")
		}
		return list, nil
	}
}

// environment is the source of a function without a file.
type environment struct {
	values map[string]string
	errs   []error
}

func (e *environment) lookup(variable, _ string) (string, string) {
	return strings.TrimSpace(e.values[variable]), variable
}

func (e *environment) fail(err error) { e.errs = append(e.errs, err) }
