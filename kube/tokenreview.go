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

// Review is the API server's word on a token.
type Review struct {
	// Account is the namespace/name of its ServiceAccount. Without one, Objection may say why the token is refused.
	Account, Objection string
	// Details tell the token from the account's others: the pod that it is for, and its id in the audit log.
	Details string
}

// AccountPrefix begins the user name of each ServiceAccount.
const AccountPrefix = "system:serviceaccount:"

// ReviewToken asks whether a token was issued to a ServiceAccount, for an audience.
func (c *Client) ReviewToken(ctx context.Context, token, audience string) (Review, error) {
	review := authenticationv1.TokenReview{
		TypeMeta: TokenReviews.TypeMeta(),
		Spec:     authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
	}
	if err := c.Create(ctx, TokenReviews, "", review, &review); err != nil {
		return Review{}, err
	}
	user := review.Status.User
	account, ok := strings.CutPrefix(user.Username, AccountPrefix)
	// An authenticator that knows no audiences vouches for the token without naming ours.
	if !ok || !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, audience) {
		return Review{Objection: review.Status.Error}, nil
	}
	details := user.Extra["authentication.kubernetes.io/credential-id"]
	for _, pod := range user.Extra["authentication.kubernetes.io/pod-name"] {
		details = append(details, "pod="+pod)
	}
	return Review{Account: strings.Replace(account, ":", "/", 1), Details: strings.Join(details, " ")}, nil
}
