package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/hecc/hecc/runtime/hint"
)

const scope = "github.com/hecc/hecc/cmd/hecc-cluster"

// setting returns a variable whose values are words, which the standard compares without case.
func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// otlpVariable returns the name of the exporter's variable that is in force: that for traces if it is set.
func otlpVariable(suffix string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; setting(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

func (t *Telemetry) startTracing(ctx context.Context, service string) error {
	t.propagator = propagation.TraceContext{}
	if list := setting("OTEL_PROPAGATORS"); list != "" && !strings.Contains(list, "tracecontext") {
		if t.propagator = propagation.NewCompositeTextMapPropagator(); list != "none" {
			t.Log.Warn("traces will not be linked, because OTEL_PROPAGATORS lacks tracecontext")
		}
	}
	if setting("OTEL_SDK_DISABLED") == "true" {
		t.tracer, t.flush = noop.NewTracerProvider().Tracer(scope), func(context.Context) error { return nil }
		return nil
	}
	// The SDK would print its errors as plain text. Its other lines are pushed below every level.
	const belowDebug = 8
	otel.SetLogger(logr.FromSlogHandler(t.Log.Handler()).V(belowDebug))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { t.Log.Warn("tracing failed", "error", err) }))
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil {
		t.Log.Warn("some attributes of the resource are missing", "error", err)
	}
	// Without an exporter, spans still give the logs their ids.
	options := []sdk.TracerProviderOption{sdk.WithResource(about)}
	exporter, err := newExporter(ctx)
	if err != nil {
		return err
	}
	if exporter != nil {
		var batch []sdk.BatchSpanProcessorOption
		if setting("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
			// An evaluation's spans arrive all at once, and the default queue holds only one's.
			batch = append(batch, sdk.WithMaxQueueSize(8*maxSpans))
		}
		options = append(options, sdk.WithBatcher(exporter, batch...))
	}
	provider := sdk.NewTracerProvider(options...)
	t.tracer, t.flush = provider.Tracer(scope), provider.Shutdown
	return nil
}

// newExporter returns nil if the environment asks for no export.
func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	switch kind := setting("OTEL_TRACES_EXPORTER"); kind {
	case "", "otlp":
	case "none":
		return nil, nil
	default:
		return nil, hint.Add(fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and must be otlp or none", kind),
			"an OpenTelemetry Collector turns OTLP into other formats")
	}
	endpoint := otlpVariable("ENDPOINT")
	if setting(endpoint) == "" {
		return nil, nil
	}
	// The exporters would fall back to localhost. The value is not quoted, since it may hold a password.
	if u, err := url.Parse(setting(endpoint)); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, hint.Add(errors.New(endpoint+" is not an http or https URL"), "write it like http://collector:4318")
	}
	protocol := otlpVariable("PROTOCOL")
	switch kind := cmp.Or(setting(protocol), "http/protobuf"); kind {
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s is %q, and must be http/protobuf, http/json or grpc", protocol, kind)
	}
}

// Step begins a span with a fixed name, such as "fetch keys". Of the error that ends it, the span
// keeps only whether it is nil.
func (t *Telemetry) Step(ctx context.Context, name string) (_ context.Context, end func(error)) {
	ctx, span := t.tracer.Start(ctx, name)
	return ctx, func(err error) { endSpan(span, err != nil) }
}

func endSpan(span trace.Span, failed bool) {
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// traceParent carries the ids of a span and nothing else. The rest of a trace's context is text of
// the client's choosing, which must not reach the queue or the collector.
type traceParent map[string][]string

const traceParentHeader = "traceparent"

func (h traceParent) Get(key string) string {
	if key == traceParentHeader {
		// NATS keeps the case of a header's name, and net/http changes it.
		for name, values := range h {
			if len(values) > 0 && strings.EqualFold(name, key) {
				return values[0]
			}
		}
	}
	return ""
}

func (h traceParent) Set(key, value string) {
	if key == traceParentHeader {
		h[key] = []string{value}
	}
}

func (traceParent) Keys() []string { return []string{traceParentHeader} }
