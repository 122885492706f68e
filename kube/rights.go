package kube

import (
	"context"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// Right is a verb on a resource.
type Right struct {
	Verb     string
	Resource Resource
}

// Rights returns some verbs on one resource.
func Rights(res Resource, verbs ...string) []Right {
	rights := make([]Right, len(verbs))
	for i, verb := range verbs {
		rights[i] = Right{verb, res}
	}
	return rights
}

// RouteRights returns what the function needs in a namespace that holds IngressRoutes.
func RouteRights() []Right { return TraefikCRDs.Rights() }

// Rights returns what the function needs in a namespace that holds an output's routes.
func (o Output) Rights() []Right {
	rights := Rights(Pods, "get", "list", "patch")
	for _, res := range o.kinds() {
		rights = append(rights, Rights(res, "get", "list", "create", "update", "delete")...)
	}
	for _, res := range slices.SortedFunc(slices.Values(o.childKinds()), func(a, b Resource) int { return strings.Compare(a.Kind, b.Kind) }) {
		if !slices.Contains(o.kinds(), res) {
			rights = append(rights, Rights(res, "get", "list", "create", "delete")...)
		}
	}
	return rights
}

// Anyone may ask about their own rights.
var accessReviews = Resource{"authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews"}

// Denied returns, in words, those of the rights that the function lacks in a namespace.
func (c *Client) Denied(ctx context.Context, namespace string, rights []Right) ([]string, error) {
	denied := make([]string, len(rights))
	err := Each(ctx, rights, func(ctx context.Context, i int, r Right) error {
		review := authorizationv1.SelfSubjectAccessReview{TypeMeta: accessReviews.typeMeta()}
		group, _ := path.Split(r.Resource.APIVersion)
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: r.Verb, Group: strings.TrimSuffix(group, "/"), Resource: r.Resource.Plural,
		}
		err := c.Create(ctx, accessReviews, "", review, &review)
		if !review.Status.Allowed {
			denied[i] = r.Verb + " " + r.Resource.Plural
		}
		return err
	})
	return slices.DeleteFunc(denied, func(words string) bool { return words == "" }), err
}
