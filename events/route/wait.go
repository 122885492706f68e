package route

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Wait asks until when to wait for the routes of objects that someone else wrote.
type Wait struct {
	Kind string `json:"kind"`
	// Name names one object, and Selector any number by their labels.
	Name      string `json:"name,omitempty"`
	Selector  string `json:"selector,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Class     string `json:"class,omitempty"`
	// For is ForReady, the default, or ForDelete.
	For string `json:"for,omitempty"`
	// Timeout, such as 5s, ends the wait before the function's own time limit does.
	Timeout string `json:"timeout,omitempty"`
}

// What can be waited for.
const (
	ForReady  = "ready"
	ForDelete = "delete"
)

// Waited is the answer to a Wait that has come true.
type Waited struct {
	Objects []WaitedObject `json:"objects"`
}

// WaitedObject is an object that every replica serves as it is now, or has dropped.
type WaitedObject struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Replicas  Replicas `json:"replicas"`
	// Warnings say what could not be checked.
	Warnings Warnings `json:"warnings,omitempty"`
}

var waitKinds = []string{"IngressRoute", "IngressRouteTCP", "HTTPRoute"}

// WaitKind returns the kind that kubectl would take a word for, or nothing if that cannot be waited for.
func WaitKind(word string) string {
	word, _, _ = strings.Cut(strings.TrimSpace(word), ".")
	if i := slices.IndexFunc(waitKinds, func(kind string) bool { return strings.EqualFold(word, kind) || strings.EqualFold(word, kind+"s") }); i >= 0 {
		return waitKinds[i]
	}
	return ""
}

// Normalize returns the wait with its kind and aim in their one spelling, and its timeout, which is zero if it has none.
func (w Wait) Normalize() (_ Wait, timeout time.Duration, err error) {
	if WaitKind(w.Kind) == "" {
		return w, 0, Invalid.Errorf("the kind %s is none of %s", Quote(w.Kind), strings.Join(waitKinds, ", "))
	}
	w.Kind, w.For = WaitKind(w.Kind), strings.TrimPrefix(strings.ToLower(cmp.Or(w.For, ForReady)), "condition=")
	if w.Timeout != "" {
		timeout, err = time.ParseDuration(w.Timeout)
	}
	switch {
	case w.For != ForReady && w.For != ForDelete:
		err = Invalid.Errorf("for must be %s or %s", ForReady, ForDelete)
	case (w.Name == "") == (w.Selector == ""):
		err = Invalid.Errorf("give either a name or a selector")
	case err != nil || (w.Timeout != "" && timeout <= 0):
		err = Invalid.Errorf("timeout must be a time above zero, such as 10s")
	}
	return w, timeout, err
}
