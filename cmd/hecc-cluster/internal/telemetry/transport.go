package telemetry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// docs/operate/protocol.md describes these.
const (
	evaluateRoute = "/v1/evaluate/"
	askHeader     = "Hecc-Timings"
	lengthHeader  = "Hecc-Timings-Length"
)

// Transport returns a transport to a generated server. It asks for the timings of each evaluation,
// and makes spans and counters of them under the span of the request's context. The caller sees the
// answer that it would have got without asking.
func (t *Telemetry) Transport(next http.RoundTripper) http.RoundTripper { return transport{t, next} }

type transport struct {
	t    *Telemetry
	next http.RoundTripper
}

func (tr transport) RoundTrip(r *http.Request) (response *http.Response, err error) {
	if r.Method != http.MethodPost || !strings.Contains(r.URL.Path, evaluateRoute) {
		return tr.next.RoundTrip(r)
	}
	start := time.Now()
	ctx, span := tr.t.tracer.Start(r.Context(), "evaluate", trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(start))
	defer func() { endSpan(span, err != nil || response.StatusCode != http.StatusOK) }()
	r = r.Clone(ctx)
	r.Header.Set(askHeader, strconv.Itoa(recordVersion))
	if response, err = tr.next.RoundTrip(r); err != nil {
		return nil, err
	}
	answered := time.Now()
	span.SetAttributes(statusAttribute.Int(response.StatusCode))
	if response.Header.Get(lengthHeader) == "" {
		return response, nil
	}
	text, err := takeRecord(response)
	if err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	// The answer is good whatever the record says.
	if record, err := parseRecord(text, answered.Sub(start)); err != nil {
		tr.t.metrics.badTimings.WithLabelValues().Inc()
		tr.t.Log.WarnContext(ctx, "the server's timings were ignored", "error", err)
	} else {
		tr.t.report(ctx, record, answered)
	}
	return response, nil
}

// takeRecord removes the record from the start of an answer.
func takeRecord(response *http.Response) ([]byte, error) {
	length, err := strconv.ParseInt(response.Header.Get(lengthHeader), 10, 64)
	if err != nil || length < 0 || length > maxRecordBytes {
		return nil, fmt.Errorf("the server's %s is not a number from 0 to %d", lengthHeader, maxRecordBytes)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(response.Body, text); err != nil {
		return nil, fmt.Errorf("reading the server's timings: %w", err)
	}
	response.Header.Del(lengthHeader)
	if response.ContentLength >= length {
		response.ContentLength -= length
		response.Header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
	return text, nil
}
