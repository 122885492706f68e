package record

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/kube"
)

// meta returns the metadata that all objects of a route share.
func (r *Record) meta(name string) metav1.ObjectMeta {
	labels := map[string]string{kube.ManagedByLabel: kube.Manager, IDLabel: r.ID}
	maps.Copy(labels, r.renderer.Labels)
	annotations := map[string]string{}
	maps.Copy(annotations, r.renderer.Annotations)
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Labels: labels, Annotations: annotations}
}

// recordMeta returns the record's metadata but for the annotation that holds it. own are its output's annotations.
func (r *Record) recordMeta(own map[string]string) metav1.ObjectMeta {
	meta := r.meta(r.Name())
	meta.Labels[TenantLabel] = r.Tenant
	if r.Active == nil {
		meta.Labels[DeletedLabel] = "true"
		if r.Deleted != nil && r.Deleted.Source != "" {
			meta.Labels[SourceLabel] = kube.Digest(string(r.Deleted.Last.Status.Origin), r.Deleted.Source)
		}
		return meta
	}
	meta.Labels[ClaimLabel] = ClaimOf(r.Active.Route.Identity()).hash()
	meta.Labels[SourceLabel] = kube.Digest(string(r.Active.Origin), r.Active.Source)
	for key, value := range own {
		if value != "" {
			meta.Annotations[key] = value
		}
	}
	// During a change the route lives as long as either revision would.
	for _, rev := range r.Revisions() {
		if rev.Owner == nil {
			meta.OwnerReferences = nil
			break
		}
		if !slices.Contains(meta.OwnerReferences, *rev.Owner) {
			meta.OwnerReferences = append(meta.OwnerReferences, *rev.Owner)
		}
	}
	return meta
}

// metadataKeys names some of an object's labels and annotations.
type metadataKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func (r *Renderer) keys() metadataKeys {
	return metadataKeys{slices.Sorted(maps.Keys(r.Labels)), slices.Sorted(maps.Keys(r.Annotations))}
}

// writtenByUs asks the API server's own account of who set each key, for a
// record of an earlier format, which may not list those of its class.
func (s *stored) writtenByUs() (keys metadataKeys) {
	for _, entry := range s.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		if entry.Manager != kube.Manager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &fields) != nil {
			continue
		}
		for field := range fields.Metadata.Labels {
			if key := strings.TrimPrefix(field, "f:"); !strings.HasPrefix(key, kube.Prefix) { // no class has those
				keys.Labels = append(keys.Labels, key)
			}
		}
		for field := range fields.Metadata.Annotations {
			keys.Annotations = append(keys.Annotations, strings.TrimPrefix(field, "f:"))
		}
	}
	return keys
}

// ownKeys returns the keys that go from the object once liveroute no longer wants them.
func (s *stored) ownKeys(ofOutput map[string]string) metadataKeys {
	return metadataKeys{
		Labels:      append([]string{ClaimLabel, SourceLabel, DeletedLabel}, s.fromClass.Labels...),
		Annotations: slices.AppendSeq(slices.Clone(s.fromClass.Annotations), maps.Keys(ofOutput)),
	}
}

// leftOn reports whether an object bears one of the keys, although want does not.
func (k metadataKeys) leftOn(have, want metav1.Object) bool {
	left := func(keys []string, have, want map[string]string) bool {
		return slices.ContainsFunc(keys, func(key string) bool {
			_, had := have[key]
			_, wanted := want[key]
			return had && !wanted
		})
	}
	return left(k.Labels, have.GetLabels(), want.GetLabels()) || left(k.Annotations, have.GetAnnotations(), want.GetAnnotations())
}

// keepOthers copies what others have added to an object's labels or annotations.
func keepOthers(into, old map[string]string, ours []string) {
	for key, value := range old {
		if _, set := into[key]; !set && !slices.Contains(ours, key) {
			into[key] = value
		}
	}
}

// covers reports whether have bears all of want's labels and annotations.
func covers(have, want metav1.Object) bool {
	within := func(have, want map[string]string) bool {
		for key, value := range want {
			if got, ok := have[key]; !ok || got != value {
				return false
			}
		}
		return true
	}
	return within(have.GetLabels(), want.GetLabels()) && within(have.GetAnnotations(), want.GetAnnotations())
}
