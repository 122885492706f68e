package events

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"golang.org/x/net/http/httpguts"

	"github.com/liveroute/liveroute/events/route"
)

const headerPrefix = "Ce-"

// Present reports whether a message means to be a CloudEvent, even a broken one.
func Present(header http.Header) bool {
	for name := range header {
		if strings.HasPrefix(name, headerPrefix) {
			return true
		}
	}
	return Structured(header)
}

// Structured reports whether a message means to have a whole CloudEvent in its body.
func Structured(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(header.Get("Content-Type"))), "application/cloudevents")
}

// Read returns the valid event in a binary or structured HTTP message.
func Read(header http.Header, body []byte) (*event.Event, error) {
	header = header.Clone()
	header.Del(headerPrefix) // the SDK panics on an attribute without a name
	for name, values := range header {
		if strings.HasPrefix(name, headerPrefix) {
			if values[0] = unescape(values[0]); !utf8.ValidString(values[0]) {
				return nil, route.Invalid.Errorf("header %s is not UTF-8 once decoded", route.Quote(name))
			}
		}
	}
	if err := checkFormat(header); err != nil {
		return nil, err
	}
	body, err := route.Text(body)
	if err == nil && Structured(header) {
		body, err = plainEvent(body)
	}
	if err != nil {
		return nil, err
	}
	message := cehttp.NewMessage(header, io.NopCloser(bytes.NewReader(body)))
	if message.ReadEncoding() == binding.EncodingUnknown {
		return nil, route.Invalid.Errorf("not a CloudEvent: it needs Ce-Specversion: 1.0, or Content-Type: application/cloudevents+json")
	}
	e, err := binding.ToEvent(context.Background(), message)
	if err == nil {
		err = e.Validate()
	}
	if err != nil {
		fault, _, _ := strings.Cut(err.Error(), ", error found in")
		return nil, route.Invalid.Errorf("not a valid CloudEvent: %.200s", strings.Join(strings.Fields(fault), " "))
	}
	return e, nil
}

// Header returns the headers of an event in binary mode. Its body is e.Data().
func Header(e event.Event) (http.Header, error) {
	req := &http.Request{Header: http.Header{}}
	if err := cehttp.WriteRequest(context.Background(), binding.ToMessage(&e), req); err != nil {
		return nil, err
	}
	for name, values := range req.Header {
		if strings.HasPrefix(name, headerPrefix) {
			values[0] = escape(values[0])
		}
	}
	return req.Header, nil
}

// spelling is how the attributes that an outcome repeats stood in the request. Knative and
// most SDKs neither encode nor decode headers, so their filters match only the same spelling.
type spelling struct{ id, correlationID string }

func spellingOf(header http.Header, c Cause) spelling {
	of := func(name, value string) string {
		// A structured event's attributes are in its body, as plain text.
		for _, text := range []string{header.Get(headerPrefix + name), value} {
			if unescape(text) == value && httpguts.ValidHeaderFieldValue(text) && text == strings.TrimSpace(text) {
				return text
			}
		}
		return ""
	}
	return spelling{of("id", c.ID), of(CorrelationID, c.CorrelationID)}
}

// Header is like the function of that name, for an outcome of this cause. It spells
// the causationid and correlationid as the request did.
func (c Cause) Header(e event.Event) (http.Header, error) {
	header, err := Header(e)
	for name, text := range map[string]string{CausationID: c.spelling.id, CorrelationID: c.spelling.correlationID} {
		if err == nil && text != "" && unescape(text) == Extension(e, name) {
			header.Set(headerPrefix+name, text)
		}
	}
	return header, err
}

// The HTTP binding asks for percent-encoded attributes, which the SDK neither writes nor reads.

func escape(value string) string {
	var s strings.Builder
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || c == '"' || c == '%' {
			fmt.Fprintf(&s, "%%%02X", c)
		} else {
			s.WriteByte(c)
		}
	}
	return s.String()
}

func unescape(value string) string {
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		value = unquoted
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value // from a sender that does not encode
}
