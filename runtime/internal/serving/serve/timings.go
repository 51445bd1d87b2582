package serve

import (
	"context"
	"net/http"
	"runtime/metrics"
	"strconv"

	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// timed returns a context that records its evaluation, if the request asks for that.
func timed(ctx context.Context, r *http.Request) context.Context {
	if r.Header.Get(protocol.Timings) != strconv.Itoa(timings.Version) {
		return ctx
	}
	return timings.Start(ctx)
}

// withTimings puts the context's record, if it has one, before an answer.
func withTimings(ctx context.Context, header http.Header, answer []byte) []byte {
	record := timings.From(ctx).Finish()
	if record == nil {
		return answer
	}
	header.Set(protocol.TimingsLength, strconv.Itoa(len(record)))
	return append(record, answer...)
}

// heldMemory returns the bytes that Go has from the system. Unlike /proc, it works in an enclave.
func heldMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
