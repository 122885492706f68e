package kube

import (
	"context"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// TokenReviews is the resource through which the API server checks a token.
var TokenReviews = Resource{"authentication.k8s.io/v1", "TokenReview", "tokenreviews"}

// SigningKeys reads the public keys for ServiceAccounts' tokens, a JSON Web Key Set, into out. Every ServiceAccount may.
func (c *Client) SigningKeys(ctx context.Context, out any) error {
	return do(ctx, c.rest.Get().AbsPath("/openid/v1/jwks"), "read the cluster's keys", nil, out)
}

// ReviewToken returns the namespace/name of the ServiceAccount to which a token
// was issued for an audience, or else what the API server has against it, if it says.
func (c *Client) ReviewToken(ctx context.Context, token, audience string) (account, objection string, err error) {
	review := authenticationv1.TokenReview{
		TypeMeta: TokenReviews.TypeMeta(),
		Spec:     authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
	}
	if err := c.Create(ctx, TokenReviews, "", review, &review); err != nil {
		return "", "", err
	}
	account, ok := strings.CutPrefix(review.Status.User.Username, "system:serviceaccount:")
	// An authenticator that knows no audiences vouches for the token without naming ours.
	if !ok || !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, audience) {
		return "", review.Status.Error, nil
	}
	return strings.Replace(account, ":", "/", 1), "", nil
}
