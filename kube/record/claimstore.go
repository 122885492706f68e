package record

import (
	"context"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// ConfigMaps hold the claims, in the function's own namespace.
var ConfigMaps = kube.Resource{APIVersion: "v1", Kind: "ConfigMap", Plural: "configmaps"}

const (
	claimField  = "claim"
	claimFormat = 1
)

func (k ClaimKey) name() string { return "lr-claim-" + k.hash() }

func newClaim(key ClaimKey) *Claim {
	return &Claim{ClaimKey: key, Format: claimFormat, Paths: map[string]string{}, Tickets: map[string]Ticket{}}
}

func decodeClaim(object *corev1.ConfigMap) (*Claim, error) {
	c := newClaim(ClaimKey{})
	err := json.Unmarshal([]byte(object.Data[claimField]), c)
	if c.stored = object; c.Format > claimFormat {
		return nil, route.Conflict.Errorf("ConfigMap %s has format %d, from a newer liveroute than this one; it is left alone", object.Name, c.Format)
	}
	if err != nil || object.Labels[kube.ManagedByLabel] != kube.Manager || c.name() != object.Name || c.Paths == nil || c.Tickets == nil {
		return nil, route.Conflict.Errorf("ConfigMap %s is not a claim as liveroute writes it; have the operator delete it", object.Name)
	}
	return c, nil
}

// LoadClaim returns a claim, which is free if nobody has it.
func (st *Store) LoadClaim(ctx context.Context, namespace string, key ClaimKey) (*Claim, error) {
	var object corev1.ConfigMap
	if ok, err := st.Get(ctx, ConfigMaps, namespace, key.name(), &object); !ok {
		return newClaim(key), err
	}
	return decodeClaim(&object)
}

// Claims returns all the claims that this build can read.
func (st *Store) Claims(ctx context.Context, namespace string) ([]*Claim, error) {
	objects, err := kube.List[*corev1.ConfigMap](ctx, st.Client, ConfigMaps, namespace, kube.Query{Labels: managed + "," + ClaimLabel})
	var claims []*Claim
	for _, object := range objects {
		if claim, err := decodeClaim(object); err == nil {
			claims = append(claims, claim)
		}
	}
	return claims, err
}

func (c *Claim) encode() string {
	text, _ := json.Marshal(c) // it holds nothing that could fail
	return string(text)
}

// Exists reports whether the claim was read from the cluster.
func (c *Claim) Exists() bool { return c.stored != nil }

// YoungerThan reports whether the claim was made after a record, as when it was lost and made again.
func (c *Claim) YoungerThan(r *Record) bool {
	return c.stored != nil && r.stored != nil && c.stored.CreationTimestamp.After(r.stored.CreationTimestamp.Time)
}

// Changed reports whether the claim differs from what was read.
func (c *Claim) Changed() bool {
	if c.stored == nil {
		return c.Tenant != ""
	}
	return c.encode() != c.stored.Data[claimField]
}

// SaveClaim stores a claim that has changed, or deletes it if it is free. Its
// error is a conflict if another writer came first.
func (st *Store) SaveClaim(ctx context.Context, namespace string, claim *Claim) error {
	switch {
	case !claim.Changed():
		return nil
	case claim.Tenant == "":
		return st.Remove(ctx, ConfigMaps, claim.stored, true)
	case claim.stored != nil:
		object := claim.stored.DeepCopy()
		object.Data[claimField] = claim.encode()
		if err := st.Update(ctx, ConfigMaps, object, nil); !apierrors.IsNotFound(err) {
			return err
		}
		return kube.ErrConflict
	}
	labels := map[string]string{kube.ManagedByLabel: kube.Manager, ClaimLabel: claim.hash()}
	class := st.Renderers[claim.Class]
	maps.Copy(labels, class.Labels)
	return st.Create(ctx, ConfigMaps, namespace, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: claim.name(), Labels: labels, Annotations: class.Annotations},
		Data:       map[string]string{claimField: claim.encode()},
	}, nil)
}
