package record

import (
	"cmp"
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// addedFields says of each field that the released program does not know why it is safe beside
// that program. The key is the Go type and the JSON name, and covers all below it.
var addedFields = map[string]string{
	"record.Record.provisional":      "it is of format 4",
	"record.Record.onTrial":          "it is of format 4",
	"record.Record.detached":         "it is of format 4",
	"route.Route.allow":              "it is of format 4",
	"record.Revision.login":          "it is of format 4",
	"record.Revision.hostname":       "it is of format 4",
	"record.Revision.vettedFor":      "it is of format 4",
	"record.Revision.vetted":         "it is of format 4",
	"record.Revision.only":           "it is of format 4",
	"record.Revision.harm":           "it is of format 4",
	"record.Revision.hostOptions":    "it is of format 4",
	"record.Revision.reach":          "it is of format 4",
	"record.Revision.shared":         "it is of format 4",
	"record.Backend.sharedTransport": "it is of format 4",
	"record.Backend.podIP":           "it is of format 4",
	"record.Revision.change":         "it is of format 4",
	"route.Status.lostAt":            "it is of format 4",
	"route.Status.reason":            "it is of format 4",
	"route.Change.changedBy":         "it is of format 4",
	"route.Change.changedAt":         "it is of format 4",
	"route.Change.credential":        "it is of format 4",
	"route.Change.claimedSource":     "it is of format 4",
	"route.Status.pods":              "it is of format 4",
}

const newFieldAdvice = `%s is stored, but the released program does not know it.
Old and new instances overlap in an upgrade. An old one will read this object as if the field were
not there, act on that, and drop the field when it writes the object back. If that does harm, give
such objects a higher format, so that old instances keep away. Then add %q to addedFields with the reason.`

var writeBaseline = flag.Bool("baseline", false, "take today's stored fields as the released ones")

func TestReleasedStoredFields(t *testing.T) {
	today := storedFields{}
	today.add("record", storedField{}, reflect.TypeFor[Record](), "")
	today.add("claim", storedField{}, reflect.TypeFor[Claim](), "")
	const current = "testdata/released-fields.txt"
	if *writeBaseline {
		if err := os.WriteFile(current, []byte(today.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	baselines, _ := filepath.Glob("testdata/*-fields.txt")
	if len(baselines) == 0 {
		t.Fatal("the baseline is missing")
	}
	for _, baseline := range baselines {
		text, err := os.ReadFile(baseline)
		if err != nil {
			t.Fatal(err)
		}
		faults := today.lost(string(text))
		if baseline == current {
			faults = append(faults, today.unexplained(string(text), addedFields)...)
		}
		for _, fault := range faults {
			t.Errorf("%s: %s", baseline, fault)
		}
	}
}

func TestStoredFieldsGuardCanFail(t *testing.T) {
	type extra struct{ A, B string }
	type sample struct {
		Name   string  `json:"name"`
		Count  string  `json:"count"`
		Extras []extra `json:"extras,omitempty"`
		Local  string  `json:"-"`
	}
	const released = "r object\nr.count int\nr.gone bool\nr.name string\n"
	today := storedFields{}
	today.add("r", storedField{}, reflect.TypeFor[sample](), "")
	for _, c := range []struct{ got, want []string }{
		{today.lost(released), []string{"r.count was stored as int, and now as string", "r.gone is gone"}},
		{today.unexplained(released, nil), []string{`"record.sample.extras" to addedFields`}},
		{today.unexplained(released, map[string]string{"record.sample.extras": ""}), []string{"r.extras is stored"}},
		{today.unexplained(released, map[string]string{"record.sample.extras": "a hint"}), nil},
		{today.unexplained(today.String(), map[string]string{"record.sample.extras": "a hint"}), []string{"remove it"}},
	} {
		if !slices.EqualFunc(c.got, c.want, strings.Contains) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

// storedFields holds JSON fields by their paths.
type storedFields map[string]storedField

type storedField struct {
	parent      string // the path of the object that holds it
	declaration string // as in addedFields
	shape       string // what decides its JSON
}

func (all storedFields) add(path string, field storedField, t reflect.Type, options string) {
	for field.shape == "" || strings.HasSuffix(field.shape, " ") {
		switch kind := t.Kind(); {
		case kind == reflect.Pointer:
			field.shape, t = field.shape+"optional ", t.Elem()
		case t == reflect.TypeFor[json.RawMessage]():
			field.shape += "any JSON"
		case encodesItself(t):
			field.shape += t.String()
		case kind == reflect.Slice || kind == reflect.Array:
			field.shape, t = field.shape+"list of ", t.Elem()
		case kind == reflect.Map:
			field.shape, t = field.shape+"map from "+t.Key().Kind().String()+" to ", t.Elem()
		case kind == reflect.Struct:
			field.shape += "object"
			all.addMembers(path, t)
		default:
			field.shape += kind.String()
		}
	}
	// Options count: without omitempty, a claim's empty map would be a null that the released program refuses.
	field.shape = strings.TrimSuffix(field.shape+", "+options, ", ")
	all[path] = field
}

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func (all storedFields) addMembers(path string, t reflect.Type) {
	for i := range t.NumField() {
		member := t.Field(i)
		name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
		inner := member.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case member.Tag.Get("json") == "-":
		case member.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			all.addMembers(path, inner)
		case member.IsExported():
			name = cmp.Or(name, member.Name)
			all.add(path+"."+name, storedField{parent: path, declaration: t.String() + "." + name}, member.Type, options)
		}
	}
}

func (all storedFields) String() string {
	var lines strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintln(&lines, path, all[path].shape)
	}
	return lines.String()
}

func shapesIn(baseline string) map[string]string {
	shapes := map[string]string{}
	for line := range strings.Lines(baseline) {
		path, shape, _ := strings.Cut(strings.TrimSpace(line), " ")
		shapes[path] = shape
	}
	return shapes
}

// lost returns a fault for each field of the baseline that is gone or has changed.
func (all storedFields) lost(baseline string) (faults []string) {
	for path, shape := range shapesIn(baseline) {
		if field, ok := all[path]; !ok {
			faults = append(faults, path+" is gone, but clusters hold it")
		} else if field.shape != shape {
			faults = append(faults, fmt.Sprintf("%s was stored as %s, and now as %s", path, shape, field.shape))
		}
	}
	slices.Sort(faults)
	return faults
}

// unexplained returns a fault for each new field without a reason, and each reason without a new field.
func (all storedFields) unexplained(baseline string, reasons map[string]string) (faults []string) {
	released, added := shapesIn(baseline), map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if field := all[path]; released[path] == "" && released[field.parent] != "" {
			added[field.declaration] = append(added[field.declaration], path)
		}
	}
	for declaration, paths := range added {
		if reasons[declaration] == "" {
			faults = append(faults, fmt.Sprintf(newFieldAdvice, strings.Join(paths, ", "), declaration))
		}
	}
	for declaration := range reasons {
		if added[declaration] == nil {
			faults = append(faults, fmt.Sprintf("%q in addedFields is not a new field; remove it", declaration))
		}
	}
	slices.Sort(faults)
	return faults
}
