package kube

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveroute/liveroute/kube/traefik"
)

// testdata/format-1.json is a record as clusters hold it. It must always be
// read whole, and give the same objects, or an upgrade would rewrite live routes.
func TestFormat1(t *testing.T) {
	text, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	var want struct {
		Record   json.RawMessage
		Children []any
	}
	if err := json.Unmarshal(text, &want); err != nil {
		t.Fatal(err)
	}
	r, err := DecodeRecord(want.Record)
	if err != nil {
		t.Fatal(err)
	}
	edge := Edge{EntryPoints: []string{"web"}}
	rendered, err := r.Object(edge)
	if err != nil || !r.Current(edge) {
		t.Fatalf("the record is not current: %v", err)
	}
	object := rendered.(*stored)
	var children []any
	for _, child := range r.Children(r.Active, edge) {
		children = append(children, child.Object)
	}
	if diff := cmp.Diff(plain(t, []any{want.Record, want.Children}), plain(t, []any{object, children})); diff != "" {
		t.Error(diff)
	}
}

func TestARecordHasTheLowestFormatThatHoldsIt(t *testing.T) {
	var sample struct{ Record stored }
	if text, err := os.ReadFile("testdata/format-1.json"); err != nil || json.Unmarshal(text, &sample) != nil {
		t.Fatal("the sample cannot be read:", err)
	}
	r, err := sample.Record.record()
	if err != nil {
		t.Fatal(err)
	}
	usual, mutual := *r.Active, *r.Active
	mutual.EntryPointTLS = &traefik.EntryPointTLS{Options: []string{"mutual@file"}}
	for i, step := range []struct {
		active, staged *Revision
		want           int
	}{{&usual, nil, 1}, {&usual, &mutual, 2}, {&mutual, nil, 2}, {&usual, nil, 1}} {
		object, err := r.With(step.active, step.staged).Object(Edge{})
		if err == nil {
			r, err = object.(*stored).record()
		}
		if err != nil || r.Format != step.want || !cmp.Equal(r.Active, step.active) {
			t.Fatalf("step %d: got %+v, %v; want format %d", i, r, err, step.want)
		}
	}
}

func plain(t *testing.T, v any) (out any) {
	text, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(text, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Whatever an annotation holds, reading it gives a refusal or a record that can be rendered.
func FuzzRecord(f *testing.F) {
	var sample struct{ Record stored }
	text, _ := os.ReadFile("testdata/format-1.json")
	if err := json.Unmarshal(text, &sample); err != nil {
		f.Fatal(err)
	}
	f.Add(sample.Record.Annotations[RecordAnnotation])
	f.Add(`{"format":1,"deleted":{}}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		s := sample.Record
		s.Annotations = map[string]string{RecordAnnotation: annotation}
		if r, err := s.record(); err == nil {
			if _, err := r.With(r.Staged, nil).Object(Edge{}); err != nil {
				t.Fatal(err)
			}
			r.Current(Edge{})
		}
	})
}
