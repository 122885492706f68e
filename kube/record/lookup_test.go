package record

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/kube"
)

func TestLabelValue(t *testing.T) {
	for text, want := range map[string]string{
		"/user/ada":                       "user.ada",
		"/":                               "",
		"ada+lab@example.org":             "ada_lab_example.org",
		"jörg b~":                         "j_rg_b",
		"李":                               "",
		strings.Repeat("a", 62) + "/more": strings.Repeat("a", 62),
	} {
		if got := labelValue(text); got != want || validation.IsValidLabelValue(got) != nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestPrefixSelector(t *testing.T) {
	long := "/" + strings.Repeat("a", 70)
	for _, c := range []struct {
		path, other string
		finds       bool
	}{
		{"/", "/", true},
		{"/", "/user", false},
		{"/user/ada", "/", true},
		{"/user/ada", "/user", true},
		{"/user/ada", "/user/ada", true},
		{"/user/ada", "/user/bob", false},
		{"/%E6%9D%8E/a,b)/c", "/李/a,b)", true},
		{long + "/b", long, true},
	} {
		selector, err := labels.Parse(PrefixSelector(c.path))
		if err != nil || selector.Matches(labels.Set{kube.Prefix + "path": labelValue(c.other)}) != c.finds {
			t.Errorf("%+v: got %q, and %v", c, selector, err)
		}
	}
}
