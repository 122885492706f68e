package route

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
)

func TestObjectTargets(t *testing.T) {
	for text, want := range map[string]string{
		"pod/ada:8888":             "true http ada 8888  ",
		"Pods/Ada.1:web":           "true http ada.1 0 web ",
		"https://svc/hub:443/v2/":  "false https hub 443  /v2",
		"service/hub:HTTP":         "false http hub 0 http ",
		"pod/ada:70000":            "refused",
		"tcp://pod/ada:80":         "refused",
		"pod/ada":                  "another form",
		"deploy/shop:80":           "another form",
		"pod/../secrets/token:443": "another form",
		"pod:80/ada:80":            "another form",
	} {
		target, ok, err := ParseObjectTarget("target", text, HTTP)
		got := fmt.Sprint(target.IsPod(), " ", target.Scheme, " ", target.Name, " ", target.Port, " ", target.PortName, " ", target.Path)
		if !ok {
			got = "another form"
		} else if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestListsInAStatus(t *testing.T) {
	status := Status{ConfirmedBy: ByAPI | ByProbe, Warnings: Warnings{}.With("a <b>", "c", "a <b>")}
	const text = `{"confirmedBy":["api","probe"],"warnings":["a <b>","c"]}`
	if got, err := Marshal(status); string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
	var read Status
	if err := json.Unmarshal([]byte(`{"confirmedBy":["probe","later","api"],"warnings":["a <b>","c"]}`), &read); err != nil || !reflect.DeepEqual(read, status) {
		t.Errorf("got %+v, %v", read, err)
	}
}
