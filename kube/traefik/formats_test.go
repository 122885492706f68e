package traefik

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

func storeFor(config *Config) *record.Store {
	return &record.Store{
		Renderers: map[string]*record.Renderer{"default": {Output: config}}, Outputs: []record.Output{&Config{}},
		KindsIn: func(string) []*record.Kinds { return []*record.Kinds{kinds} },
	}
}

// sample is what format 1's release stored.
type sample struct {
	Record   unstructured.Unstructured
	Children []any
}

func readSample(t testing.TB) (s sample) {
	text, err := os.ReadFile("testdata/format-1.json")
	if err = cmp.Or(err, json.Unmarshal(text, &s)); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s sample) annotation() string { return s.Record.GetAnnotations()[record.Annotation] }

func (s sample) withFormat(format int) string {
	return strings.Replace(s.annotation(), `"format":1`, fmt.Sprint(`"format":`, format), 1)
}

func (s sample) decode(annotation string) (*record.Record, error) {
	object := s.Record.DeepCopy()
	object.SetAnnotations(map[string]string{record.Annotation: annotation})
	text, _ := object.MarshalJSON()
	return storeFor(&Config{EntryPoints: []string{"web"}}).Decode(text)
}

// An old record must be read whole, and give the same objects, or its route would change before a sweep has checked it.
func TestFormat1(t *testing.T) {
	s := readSample(t)
	rec, err := s.decode(s.annotation())
	if err != nil || !rec.UpToDate() {
		t.Fatalf("the record is not up to date: %v", err)
	}
	manifests, err := rec.Manifests()
	var own unstructured.Unstructured
	if err != nil || own.UnmarshalJSON(manifests[0]) != nil {
		t.Fatal(err)
	}
	if got := own.GetAnnotations()[record.Annotation]; got != s.withFormat(record.Format) {
		t.Errorf("it would be written as %s", got)
	}
	var children []any
	for _, child := range rec.Children(rec.Active) {
		children = append(children, child.Object)
	}
	text, _ := json.Marshal(children)
	children = nil
	_ = json.Unmarshal(text, &children)
	inAnyOrder := cmpopts.SortSlices(func(a, b any) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
	// No child is written again for these.
	families := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return strings.HasPrefix(key, "ipFamil") })
	if diff := gocmp.Diff(s.Children, children, inAnyOrder, families); diff != "" {
		t.Error(diff)
	}
}

func TestEveryKnownFormatIsRead(t *testing.T) {
	s := readSample(t)
	for format := range record.Format + 2 {
		if _, err := s.decode(s.withFormat(format)); (err == nil) != (format >= 1 && format <= record.Format) {
			t.Errorf("format %d: got %v", format, err)
		}
	}
}

// Whatever an annotation holds, reading it gives a refusal or a record that can be rendered.
func FuzzRecord(f *testing.F) {
	s := readSample(f)
	f.Add(s.annotation())
	f.Add(`{"format":1,"deleted":{}}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		if rec, err := s.decode(annotation); err == nil {
			if _, err := rec.With(rec.Staged, nil).Manifests(); err != nil {
				t.Fatal(err)
			}
			rec.UpToDate()
		}
	})
}

func TestWhatAChangeKeeps(t *testing.T) {
	data := func(rev *record.Revision) { rev.Route.Data = []byte("1") }
	for name, tc := range map[string]struct {
		change func(*record.Revision)
		reuse  record.Reuse
		// want has whether the tag stays, whether it is staged, and the number of new children.
		want string
	}{
		"data":                       {data, record.ReuseAll, "true false 0"},
		"its owner":                  {func(rev *record.Revision) { rev.Owner = &metav1.OwnerReference{Name: "a"} }, record.ReuseAll, "true false 0"},
		"how its target is spelled":  {func(rev *record.Revision) { rev.Route.Target = "http://192.0.2.1" }, record.ReuseAll, "true false 0"},
		"data, of an edited record":  {data, record.ReuseBackends, "false true 0"},
		"data, with edited children": {data, record.ReuseNothing, "false true 3"},
		"its priority":               {func(rev *record.Revision) { rev.Priority = 4 }, record.ReuseAll, "false true 0"},
		"its index":                  {func(rev *record.Revision) { rev.Route.Index, rev.IndexRedirect = "/a", "/a" }, record.ReuseAll, "false true 1"},
		"its port":                   {func(rev *record.Revision) { rev.Backends[0].Port++ }, record.ReuseAll, "false true 3"},
	} {
		wanted := func() *record.Revision {
			r := route.Route{Protocol: route.HTTP, Path: "/app", Target: "192.0.2.1"}
			return &record.Revision{Route: r, TrialRules: record.Badge, Backends: []record.Backend{{IP: "192.0.2.1", Port: 80, Weight: 1}}}
		}
		rec := (&record.Record{ID: wanted().Route.Identity().ID()}).For(&record.Renderer{Output: &Config{EntryPoints: []string{"web"}}})
		first, _ := rec.Next(wanted(), record.ReuseNothing)
		rec, want := rec.With(first, nil), wanted()
		tc.change(want)
		next, staged := rec.Next(want, tc.reuse)
		newChildren := len(rec.With(first, next).ChildRefs()) - len(rec.ChildRefs())
		if got := fmt.Sprint(next.Tag() == first.Tag(), staged, newChildren); got != tc.want || next.ID == first.ID {
			t.Errorf("a change of %s: got %s and the id %s, want %s", name, got, next.ID, tc.want)
		}
	}
}
