package record

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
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
