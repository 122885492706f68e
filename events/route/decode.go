package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxEntries bounds any list or map, so that a body of tiny entries is refused early.
const maxEntries = MaxDestinations

// Text returns a document as UTF-8 without a byte order mark, whichever way an
// editor or shell saved it.
func Text(body []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(text) {
		return nil, Invalid.Errorf("the text is not UTF-8")
	}
	return text, nil
}

// Document checks that body is one JSON value within the limits, and returns it as Text does.
func Document(body []byte) ([]byte, error) {
	if err := CheckSize(body); err != nil {
		return nil, err
	}
	return document(body, MaxNesting)
}

// CheckSize refuses a body that is too large for one route, without parsing it.
func CheckSize(body []byte) error {
	content := 0
	for _, c := range body {
		if c > ' ' {
			if content++; content > MaxContent {
				return TooLarge.Errorf("the body is too large: a route's data may have %d KiB, and the rest of it %d KiB", MaxData>>10, MaxRoute>>10)
			}
		}
	}
	return nil
}

func document(body []byte, deepest int) ([]byte, error) {
	if len(body) > MaxBody {
		return nil, TooLarge.Errorf("the body is larger than %d MiB", MaxBody>>20)
	}
	text, err := Text(body)
	switch {
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(text)) == 0:
		return nil, Invalid.Errorf("the body is empty; send a JSON object")
	case nesting(text) > deepest:
		return nil, TooLarge.Errorf("the body is nested more than %d deep", MaxNesting)
	}
	return text, CheckSyntax(text)
}

// CheckSyntax names the line at which text stops being JSON, without quoting it.
func CheckSyntax(text []byte) error {
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, new(json.RawMessage)); errors.As(err, &syntax) {
		line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
		return Invalid.Errorf("the body is not JSON: line %d: %v", line, err)
	}
	return nil
}

func nesting(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Decode reads a JSON object into the struct v. Unlike json.Unmarshal it trims
// strings, takes numbers and booleans as strings too, and refuses by name a
// field that is unknown or given twice in any letter case.
func Decode(body []byte, v any) error {
	text, err := Document(body)
	if err != nil {
		return err
	}
	return decode(bytes.TrimSpace(text), reflect.ValueOf(v).Elem(), "")
}

func decode(raw json.RawMessage, v reflect.Value, field string) error {
	if string(raw) == "null" && field != "" {
		return nil
	}
	switch {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(raw)
		return nil
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(raw, v.Elem(), field)
	case v.Kind() == reflect.Struct:
		return decodeStruct(raw, v, field)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return entries(raw, '{', field, maxEntries, func(key string, raw json.RawMessage) error {
			if v.MapIndex(reflect.ValueOf(key)).IsValid() {
				return Invalid.Errorf("%s has %s twice", field, Quote(key))
			}
			item := reflect.New(v.Type().Elem()).Elem()
			err := decode(raw, item, field+"["+Quote(key)+"]")
			v.SetMapIndex(reflect.ValueOf(key), item)
			return err
		})
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0)) // an empty list is not one that was left out
		most := maxEntries
		if v.Type() == reflect.TypeFor[[]json.RawMessage]() {
			most = MaxBatch
		}
		return entries(raw, '[', field, most, func(index string, raw json.RawMessage) error {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			return decode(raw, v.Index(v.Len()-1), field+"["+index+"]")
		})
	default:
		return decodeScalar(raw, v, field)
	}
}

func decodeStruct(raw json.RawMessage, v reflect.Value, field string) error {
	var names []string
	var indexes [][]int
	for _, f := range reflect.VisibleFields(v.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names, indexes = append(names, name), append(indexes, f.Index)
		}
	}
	if field != "" {
		field += "."
	}
	seen := make([]bool, len(names))
	return entries(raw, '{', strings.TrimSuffix(field, "."), maxEntries, func(key string, raw json.RawMessage) error {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			return Invalid.Errorf("unknown field %s; the fields are %s", Quote(field+key), strings.Join(names, ", "))
		}
		if seen[i] {
			return Invalid.Errorf("%s is given twice", field+names[i])
		}
		seen[i] = true
		return decode(raw, v.FieldByIndex(indexes[i]), field+names[i])
	})
}

// entries visits the members of an object or the items of a list, in valid JSON. An item's key is its index.
func entries(raw json.RawMessage, open byte, field string, most int, visit func(key string, raw json.RawMessage) error) error {
	field = cmp.Or(field, "the body")
	if bytes.HasPrefix(raw, []byte{'"', open}) {
		return Invalid.Errorf("%s is a string that holds JSON, so it was encoded twice; send the JSON itself", field)
	}
	if raw[0] != open {
		return Invalid.Errorf("%s must be a JSON %s", field, map[byte]string{'{': "object", '[': "list"}[open])
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	if _, err := dec.Token(); err != nil {
		return err
	}
	for n := 0; dec.More(); n++ {
		if n == most {
			return TooLarge.Errorf("%s has more than %d entries", field, most)
		}
		key := strconv.Itoa(n)
		if open == '{' {
			token, err := dec.Token()
			if err != nil {
				return err
			}
			name, _ := token.(string)
			key = strings.TrimSpace(name)
		}
		var item json.RawMessage
		if err := dec.Decode(&item); err != nil {
			return err
		}
		if err := visit(key, item); err != nil {
			return inField(err, key)
		}
	}
	return nil
}

// ParseBool reads true or false as JSON, YAML and shells write them.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "1", "yes", "y", "on":
		return true, true
	case "false", "f", "0", "no", "n", "off":
		return false, true
	}
	return false, false
}

func decodeScalar(raw json.RawMessage, v reflect.Value, field string) error {
	text := string(raw)
	quoted := json.Unmarshal(raw, &text) == nil
	text = strings.TrimSpace(text)
	switch v.Kind() {
	case reflect.Int:
		n, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
		if err != nil {
			return Invalid.Errorf("%s must be a whole number", field)
		}
		v.SetInt(int64(n))
	case reflect.Bool:
		b, ok := ParseBool(text)
		if !ok {
			return Invalid.Errorf("%s must be true or false", field)
		}
		v.SetBool(b)
	default:
		if !quoted {
			return Invalid.Errorf("%s must be a string", field)
		}
		v.SetString(text)
	}
	return nil
}
