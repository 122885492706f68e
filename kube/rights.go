package kube

import (
	"context"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/liveroute/liveroute/kube/fair"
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

// Anyone may ask about their own rights.
var accessReviews = Resource{"authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews"}

// Denied returns, in words, those of the rights that the function lacks in a namespace.
func (c *Client) Denied(ctx context.Context, namespace string, rights []Right) ([]string, error) {
	denied := make([]string, len(rights))
	err := fair.Each(ctx, rights, func(ctx context.Context, i int, r Right) error {
		review := authorizationv1.SelfSubjectAccessReview{TypeMeta: accessReviews.TypeMeta()}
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
