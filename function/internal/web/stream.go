package web

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/liveroute/liveroute/events/route"
)

// streamBuffer is how much of an answer is held back, so that a fault in a small one can still become a problem.
const streamBuffer = 1 << 20

// Stream is a JSON answer on a 200 that is sent while it is made.
type Stream struct {
	call *Call
	held bytes.Buffer
	// separator comes before the next value.
	separator string
	err       error
}

// Stream answers with what write writes. A fault after the answer has begun breaks the connection, so that nobody takes a part for the whole.
func (c *Call) Stream(write func(*Stream) error) error {
	s := &Stream{call: c}
	if err := cmp.Or(write(s), s.err); err != nil {
		return err
	}
	if s.held.WriteByte('\n'); c.status == 0 {
		c.Response.Header().Set("Content-Type", "application/json")
		return c.Answer(http.StatusOK, s.held.Bytes())
	}
	return s.flush()
}

// Text writes JSON's own punctuation and names.
func (s *Stream) Text(text string) {
	s.held.WriteString(text)
	s.separator = ""
}

// Item writes the next item of a list.
func (s *Stream) Item(v any) error { return s.value(s.separator, v) }

// Member writes the next member of an object.
func (s *Stream) Member(name string, v any) error {
	return cmp.Or(s.value(s.separator, name), s.value(":", v))
}

func (s *Stream) value(before string, v any) error {
	text, err := route.Marshal(v)
	s.held.WriteString(before)
	s.held.Write(text)
	if s.separator, s.err = ",", cmp.Or(s.err, err); s.err == nil && s.held.Len() > streamBuffer {
		s.err = s.flush()
	}
	return s.err
}

func (s *Stream) flush() error {
	if c := s.call; c.status == 0 {
		c.status = http.StatusOK
		c.Response.Header().Set("Content-Type", "application/json")
		c.Response.Header().Set("X-Content-Type-Options", "nosniff")
	}
	_, err := s.held.WriteTo(s.call.Response)
	return err
}
