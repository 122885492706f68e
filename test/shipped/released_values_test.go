package shipped

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// valueGroup holds values by their dotted paths, and the values beside which they count.
type valueGroup struct {
	Needs  obj
	Values obj
}

func TestReleasedChartValues(t *testing.T) {
	groups := values[[]valueGroup](t, "test/shipped/testdata/released-values.yaml")
	if len(groups) == 0 {
		t.Fatal("the baseline is empty")
	}
	for _, group := range groups {
		for _, err := range group.withoutEffect(t) {
			t.Error(err)
		}
	}
	// Without OIDC the Triggers hold a random token, which must not pass for an effect.
	void := valueGroup{
		Needs:  obj{"eventing.enabled": true, "eventing.oidc": false},
		Values: obj{"pods.enabled": true, "settings.gone": "a", "sweep.suspend": false, "global.unused": "a"},
	}
	if found := void.withoutEffect(t); len(found) != len(void.Values) {
		t.Errorf("this test would miss a value that is gone or ignored: of %v, it finds only %v", void.Values, found)
	}
}

// withoutEffect returns an error for each value that the chart refuses or ignores.
func (g valueGroup) withoutEffect(t *testing.T) (faults []error) {
	before, err := renderWith(t, g.Needs)
	if err != nil {
		t.Fatalf("%v: %v", g.Needs, err)
	}
	for path, value := range g.Values {
		after, err := renderWith(t, g.Needs, obj{path: value})
		if err == nil && after == before {
			err = errors.New("it no longer has an effect")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("the released value %s: %w", path, err))
		}
	}
	return faults
}

// drawn matches the tokens, which differ each time.
var drawn = regexp.MustCompile(`(?m)^data: \{.*|access_token=\w+`)

// renderWith renders the chart with values by their dotted paths, and leaves out the tokens.
func renderWith(t *testing.T, layers ...obj) (string, error) {
	tree := obj{"image": obj{"repository": "liveroute", "tag": "1"}}
	for _, layer := range layers {
		for path, value := range layer {
			keys, parent := strings.Split(path, "."), tree
			for _, key := range keys[:len(keys)-1] {
				if parent[key] == nil {
					parent[key] = obj{}
				}
				parent = parent[key].(obj)
			}
			parent[keys[len(keys)-1]] = value
		}
	}
	text, err := yaml.Marshal(tree)
	if err != nil {
		return "", err
	}
	rendered, err := helmTemplate(t, string(text))
	return drawn.ReplaceAllString(rendered, ""), err
}
