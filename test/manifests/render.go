package manifests

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// object is one that the chart renders.
type object struct {
	Kind     string
	Metadata struct{ Namespace, Name string }
	// text is as the template has it, with its comments.
	text string
}

func (o object) is(other object) bool { return o.Kind == other.Kind && o.Metadata == other.Metadata }

// With a Secret of the operator's, the chart draws no tokens. The chart requires a tag, which render takes off again.
const sharedValues = "existingSecret=liveroute,image.repository=liveroute,image.tag=none"

// helmsLitter matches its note of each template's name, and the blank lines that templates leave.
var helmsLitter = regexp.MustCompile(`(?m)^(# Source: .*| *)\n`)

// render returns the chart's objects for a folder's values, as kustomize needs them.
func render(ctx context.Context, f folder) (objects []object, _ error) {
	args := []string{"template", "liveroute", "config/chart", "-n", "liveroute", "--skip-tests", "--set", sharedValues}
	for _, each := range append(slices.Clone(f.after), f) {
		args = append(args, "--set", each.values)
	}
	cmd, err := stack.Command(ctx, programs.Helm, args...)
	if err != nil {
		return nil, err
	}
	cmd.Dir = stack.Root()
	text, err := stack.Output(cmd)
	if err != nil {
		return nil, err
	}
	text = strings.ReplaceAll(helmsLitter.ReplaceAllString(text, ""), `"liveroute:none"`, "liveroute")
	for document := range strings.SplitSeq("\n"+text, "\n---\n") {
		o := object{text: document}
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			return nil, err
		}
		if o.Kind == "Service" && o.Metadata.Name == "liveroute" {
			if o.text, err = withReleasedOrder(document); err != nil {
				return nil, err
			}
		}
		// The Job sweeps after an upgrade. It is named for its image, which kustomize sets only later.
		if o.Kind != "" && o.Kind != "Job" {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// releasedOrder is that of the function's first variables. Operators and components patch them by index.
var releasedOrder = []string{
	"LIVEROUTE_TRAEFIK_SERVICE",
	"LIVEROUTE_TOKEN_FILE",
	"LIVEROUTE_SWEEP_TOKEN_FILE",
	"LIVEROUTE_EVENT_TOKEN_FILE",
	"LIVEROUTE_TRAEFIK_METRICS_PORT",
}

// withReleasedOrder returns the function's Knative Service with those variables first.
func withReleasedOrder(document string) (string, error) {
	var service map[string]any
	if err := yaml.Unmarshal([]byte(document), &service); err != nil {
		return "", err
	}
	field, _, _ := unstructured.NestedFieldNoCopy(service, "spec", "template", "spec", "containers")
	containers, _ := field.([]any)
	if len(containers) == 0 {
		return "", errors.New("the chart's function has no container")
	}
	rank := func(variable any) int {
		if i := slices.Index(releasedOrder, variable.(map[string]any)["name"].(string)); i >= 0 {
			return i
		}
		return len(releasedOrder)
	}
	env := containers[0].(map[string]any)["env"].([]any)
	slices.SortStableFunc(env, func(a, b any) int { return rank(a) - rank(b) })
	text, err := yaml.Marshal(service)
	return string(text), err
}
