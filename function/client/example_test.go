//go:build examples

package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

// These need a function to call, such as that of `make run`, and so a build tag:
//
//	LIVEROUTE_URL=... LIVEROUTE_TOKEN=... TARGET=... go test -tags examples ./function/client

func connect() *client.Client {
	c, err := client.New(os.Getenv("LIVEROUTE_URL"), os.Getenv("LIVEROUTE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func Example() {
	ctx, c := context.Background(), connect()
	result, err := c.Add(ctx, route.Route{Path: "/user/grace/", Target: os.Getenv("TARGET")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Path, "is", result.Status.State)

	if err := c.Delete(ctx, route.Ref{ID: result.ID}); err != nil {
		log.Fatal(err)
	}
	// Output: /user/grace is ready
}

func ExampleClient_Add_refusal() {
	_, err := connect().Add(context.Background(), route.Route{Path: "/local", Target: "http://127.0.0.1:8888"})
	if problem := route.AsProblem(err); problem.Lasting() {
		fmt.Println("refused as", problem.Reason)
	} else {
		fmt.Println("try again later")
	}
	// Output: refused as Invalid
}

func ExampleClient_PreviewAdd() {
	preview, err := connect().PreviewAdd(context.Background(), route.Route{Path: "/new", Target: os.Getenv("TARGET")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("it would", preview.Action, len(preview.Objects), "objects")
	// Output: it would create 5 objects
}

func ExampleClient_Batch() {
	answer, err := connect().Batch(context.Background(), route.Batch{
		Add:    []route.Route{{Path: "/one", Target: os.Getenv("TARGET")}, {Path: "/two", Target: "127.0.0.1"}},
		Delete: []route.Ref{{Path: "/three"}},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Add[0].Result.Status.State, answer.Add[1].Problem.Reason, answer.Delete[0].Action)
	// Output: ready Invalid none
}
