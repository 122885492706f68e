package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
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
	want.Record = bytes.Replace(want.Record, []byte(`\"format\":1`), fmt.Append(nil, `\"format\":`, Format), 1)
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

func TestEveryKnownFormatIsReadAndTheNewestWritten(t *testing.T) {
	for format := range Format + 2 {
		var sample struct{ Record stored }
		if text, err := os.ReadFile("testdata/format-1.json"); err != nil || json.Unmarshal(text, &sample) != nil {
			t.Fatal("the sample cannot be read:", err)
		}
		annotations := sample.Record.Annotations
		annotations[RecordAnnotation] = strings.Replace(annotations[RecordAnnotation], `"format":1`, fmt.Sprint(`"format":`, format), 1)
		r, err := sample.Record.record()
		if known := format >= 1 && format <= Format; (err == nil) != known {
			t.Fatalf("format %d: got %v", format, err)
		} else if !known {
			continue
		}
		object, err := r.Object(Edge{})
		if err == nil {
			r, err = object.(*stored).record()
		}
		if err != nil || r.Format != Format {
			t.Errorf("format %d is written as %+v, %v", format, r, err)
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
