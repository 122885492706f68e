package api

import (
	"slices"
	"testing"
)

func TestNearHasEveryRouterThatTakesARequestAndFewOthers(t *testing.T) {
	const ours = " /* liveroute default/h1 r1 */"
	table := Table{
		{Name: "theirs", Rule: "PathRegexp(`^/user`)"},
		{Name: "root", Rule: `PathPrefix("/")` + ours},
		{Name: "user", Rule: `Path("/user") || PathPrefix("/user/")` + ours},
		{Name: "us", Rule: `Path("/us") || PathPrefix("/us/")` + ours},
		{Name: "plus", Rule: `Path("/user/a+b") || PathPrefix("/user/a+b/") || Path("/user/a%2Bb") || PathPrefix("/user/a%2Bb/")` + ours},
		{Name: "escaped", Rule: `Path("/a\u00a0b") || PathPrefix("/a\u00a0b/")` + ours},
		{Name: "a", Rule: `(Host("a.example") && (PathPrefix("/"))) && !Query("k", "v")` + ours},
		{Name: "b", Rule: `Host("b.example") && (Path("/user") || PathPrefix("/user/"))` + ours},
	}
	s := &Snapshot{Tables: map[bool]Table{false: table}}
	s.index()
	for _, tc := range []struct {
		host, path string
		want       []string
	}{
		{"", "/", []string{"root", "theirs"}},
		{"", "/us", []string{"root", "theirs", "us"}},
		{"", "/a%C2%A0b", []string{"escaped", "root", "theirs"}},
		{"a.example", "/user", []string{"a", "root", "theirs", "user"}},
		{"b.example", "/users", []string{"root", "theirs"}},
		{"b.example", "/user/a%2Bb/lab", []string{"b", "plus", "root", "theirs", "user"}},
	} {
		near := s.Near(tc.host, tc.path)
		var names []string
		for _, r := range near {
			names = append(names, r.Name)
		}
		if slices.Sort(names); !slices.Equal(slices.Compact(names), tc.want) {
			t.Errorf("%s%s: got %v", tc.host, tc.path, names)
		}
		for _, r := range table {
			if r.Takes(tc.host, tc.path) && !slices.Contains(near, r) {
				t.Errorf("%s%s: %s takes it, but is not near", tc.host, tc.path, r.Name)
			}
		}
	}
}
