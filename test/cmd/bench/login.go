package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/liveroute/liveroute/test/stack"
)

// logins times an add with allow beside one without. Each has a Traefik, and a table of its own kind of routes.
func logins(ctx context.Context, cluster *stack.Cluster) {
	login := must(stack.StartLogin(ctx, nil))
	defer login.Kill()
	session := "Bearer " + must(login.Provider.Keypair.SignJWT(jwt.MapClaims{
		"iss": login.Provider.Issuer(), "aud": login.Provider.ClientID, "exp": time.Now().Add(time.Hour).Unix(), "sub": "ada", "email": "ada",
	}))
	plain, open, gated := newSite(ctx, cluster), newSite(ctx, cluster), newSite(ctx, cluster)
	open.loginURL, gated.loginURL, gated.allowsAda = login.URL, login.URL, true
	sites := []*site{plain, open, gated}
	for _, size := range tableSizes[:2] {
		for _, s := range sites {
			s.fill(ctx, size.routes)
		}
		for _, line := range lines {
			for _, s := range sites {
				s.up(ctx, line)
				sweepThrough(ctx, s.function) // which gives the open routes their twins
			}
			// The last is for a route without allow, in the table of those with it.
			var times [4]samples
			for range size.samples {
				for i, s := range append(sites, gated) {
					name := unique("user")
					body := fmt.Sprintf(`{"path": "/user/%s", "target": "%s:%d"%s}`, name, s.pod(ctx, name), backendPort, map[int]string{2: `, "allow": {"users": ["ada"]}`}[i])
					awaitIdle()
					times[i].time(func() {
						mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", body)
						if page := must(stack.Fetch(ctx, s.page(name), "", "Authorization", session)); page.Status != http.StatusOK {
							check(fmt.Errorf("a ready route gave %s", page))
						}
					})
					s.delete(ctx, name)
				}
			}
			with, beside, without := times[2].median(), times[3].median(), times[0].median()
			fmt.Printf("%s, %d routes: with allow %.1f ms; without, in that table %.1f ms, %.2f x (at most 1.5 x: %s); without a login %.1f ms, %.2f x (%s); all open, with a login %.1f ms\n",
				line, size.routes, with, beside, with/beside, verdict(with <= 1.5*beside), without, with/without, verdict(with <= 1.5*without), times[1].median())
			for _, s := range sites {
				s.down()
			}
		}
	}
}
