package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

const (
	// maxToken is many times the length of a ServiceAccount's token.
	maxToken = 16 << 10
	// refusedFor is how long the API server is not asked again about a token that it has refused.
	refusedFor = 10 * time.Second
	// keysFresh is how long a token that fits none of the cluster's keys is no reason to read them again.
	keysFresh = 5 * time.Second
)

// accountToken is a token that says that it is a ServiceAccount's.
type accountToken struct {
	text string
	// claimed is that account, as namespace/name.
	claimed string
	// algorithm and keyID are as its header has them.
	algorithm, keyID string
}

func parseAccountToken(text string) (t accountToken, ok bool) {
	if len(text) > maxToken {
		return t, false
	}
	// Which algorithms count is for the API server to say.
	var header struct{ Alg, Kid string }
	var claims struct{ Sub string }
	decodes := func(part string, into any) bool {
		data, err := base64.RawURLEncoding.DecodeString(part)
		return err == nil && json.Unmarshal(data, into) == nil
	}
	if parts := strings.Split(text, "."); len(parts) != 3 || !decodes(parts[0], &header) || !decodes(parts[1], &claims) {
		return t, false
	}
	account, ok := strings.CutPrefix(claims.Sub, kube.AccountPrefix)
	return accountToken{text, strings.Replace(account, ":", "/", 1), header.Alg, header.Kid}, ok
}

// keySet is the cluster's keys. Each is kept as it came, since it may be of a type that cannot be read here.
type keySet struct{ Keys []json.RawMessage }

// mayHaveSigned reports whether one of the keys has signed a token, or is the one that it names and cannot be used here.
func (s *keySet) mayHaveSigned(t accountToken) bool {
	signed, unreadable := jose.ParseSignedCompact(t.text, []jose.SignatureAlgorithm{jose.SignatureAlgorithm(t.algorithm)})
	return slices.ContainsFunc(s.Keys, func(text json.RawMessage) bool {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) != nil {
			var named struct{ Kid string }
			return json.Unmarshal(text, &named) == nil && named.Kid == t.keyID
		}
		if unreadable != nil {
			return false
		}
		_, err := signed.Verify(key)
		return err == nil
	})
}

// queue holds one item for each request that waits for a review.
type queue chan struct{}

// reviewer asks the API server about tokens. Only that decides, but strangers get no more than a ration of its reviews.
// Past the ration a token must bear the cluster's signature, so that no flood can lock out a real caller.
type reviewer struct {
	kube     *kube.Client
	audience string
	ration   *rate.Limiter
	refused  *cache.LRUExpireCache // a token's hash to its review
	// accepted holds a queue for each token that was valid lately, which needs no ration. All other tokens share strangers.
	accepted  *cache.LRUExpireCache
	strangers queue

	// keys are the cluster's, as they were last read, and keysErr is how that went, while it is recent.
	keys    atomic.Pointer[keySet]
	keysErr fair.Cache[struct{}, struct{ error }]
}

func newReviewer(client *kube.Client, audience string, mostOpen int) *reviewer {
	return &reviewer{
		kube: client, audience: audience, ration: rate.NewLimiter(1, 10), strangers: make(queue, mostOpen),
		refused: cache.NewLRUExpireCache(1000), accepted: cache.NewLRUExpireCache(1000),
	}
}

// review reviews a token. named tells whether the account that it claims is any tenant's.
func (r *reviewer) review(ctx context.Context, t accountToken, named bool) (kube.Review, error) {
	hash := sha256.Sum256([]byte(t.text))
	if known, ok := r.refused.Get(hash); ok {
		return known.(kube.Review), nil
	}
	waiting := r.strangers
	if own, known := r.accepted.Get(hash); known {
		waiting = own.(queue)
	}
	select {
	case waiting <- struct{}{}:
		defer func() { <-waiting }()
	default:
		return kube.Review{}, route.Unavailable.Errorf("too many tokens wait to be checked; try again")
	}
	return fair.Shared(ctx, r.kube.Readings, "review a token", hash, func(ctx context.Context) (found kube.Review, err error) {
		_, known := r.accepted.Get(hash)
		if !known && !r.ration.Allow() {
			if !named {
				return found, route.Unauthenticated.Errorf("the token says that it is for ServiceAccount %s, which is not among those the operator named", route.Quote(t.claimed))
			}
			if err := r.checkSignature(ctx, t); err != nil {
				return found, err
			}
		}
		switch found, err = r.kube.ReviewToken(ctx, t.text, r.audience); {
		case err != nil:
		case found.Account == "":
			r.refused.Add(hash, found, refusedFor)
		case named && !known:
			r.accepted.Add(hash, make(queue, cap(r.strangers)), time.Hour)
		}
		return found, err
	})
}

func (r *reviewer) checkSignature(ctx context.Context, t accountToken) error {
	signed := func() bool { return cmp.Or(r.keys.Load(), &keySet{}).mayHaveSigned(t) }
	known := r.keys.Load()
	if signed() {
		return nil
	}
	last, err := r.keysErr.Load(ctx, "read the cluster's keys", struct{}{}, keysFresh, func(ctx context.Context) (struct{ error }, error) {
		var set keySet
		err := r.kube.SigningKeys(ctx, &set)
		if err == nil {
			r.keys.Store(&set)
		}
		return struct{ error }{err}, ctx.Err()
	})
	switch err = cmp.Or(err, last.error); {
	case err != nil:
		return route.Unavailable.Errorf("too many tokens wait to be checked, and the function %w", err)
	case r.keys.Load() == known || !signed():
		return route.Unauthenticated.Errorf("the token is not signed by this cluster")
	}
	return nil
}
